#pragma once

#include <list>
#include <memory>
#include <optional>

#include "agent/daemon/journal.h"
#include "agent/daemon/services.h"
#include "agent/sampling/disk_usage.h"

namespace prometheus {
class Counter;
}

namespace barostat::daemon {

// Surveys the disks off the loop, one walk at a time and with a rest after each. A walk that hangs
// is left behind with its thread, and later ones go around that place.
class DiskWalker {
 public:
  DiskWalker(const Services& services, probes::SurveyMemory memory);
  // Does not wait for a walk, which may never end.
  ~DiskWalker();

  // Called after every sample. True if a walk has just ended, and is fresh enough to act on.
  bool step(const policy::Pressure& pressure, Instant now);
  // Does nothing during a walk or a rest. The daemon is woken when the walk ends.
  void request(const probes::HostLayout& host, bool hurried, Instant now);

  // The last walk's. It stands for a new one as long as free space has not moved.
  [[nodiscard]] const probes::DiskSurvey& survey() const { return survey_; }
  [[nodiscard]] bool survey_stands() const { return trusted_ && !free_space_moved_; }
  // A folder that it had to leave out can now be walked.
  [[nodiscard]] bool can_complete_survey(Instant now) const {
    return survey_.unsettled_until && now >= *survey_.unsettled_until;
  }
  void distrust_survey() { trusted_ = false; }

 private:
  struct Walk;
  struct Range {
    Amount lowest{INT64_MAX};
    Amount highest{INT64_MIN};
  };

  void follow_free_space(const policy::Pressure& pressure);
  bool take_result(Instant now);
  void watch_progress(Instant now);

  Task announce_;
  probes::SurveyMemory memory_;
  std::unique_ptr<Worker> worker_;
  std::shared_ptr<Walk> walk_;
  std::list<std::shared_ptr<Walk>> hung_;
  probes::DiskSurvey survey_;
  bool trusted_ = false;
  Instant ended_at_;
  probes::DiskUse step_;
  PerSignal<Range> latest_free_space_;
  PerSignal<Range> free_space_;  // since the last walk began
  bool free_space_moved_ = false;
  TroubleLog trouble_;
  prometheus::Counter* done_;
  prometheus::Counter* too_slow_;
  prometheus::Counter* given_up_;
  prometheus::Counter* seconds_;
};

}  // namespace barostat::daemon
