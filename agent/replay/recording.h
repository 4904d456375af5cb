// What the round was given for one signal, from some moment on, as `barostat replay` reads it.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "agent/base/files.h"
#include "agent/policy/round.h"

namespace barostat::replay {

// Of the lines after the history and the pods that a recording starts with.
constexpr Bytes kMostRecordedBytes = mebibytes(1);

// What became of an action before it left the daemon.
enum class Mishap { None, Failed, CalledOff };

class Recording {
 public:
  // After the round has read a sample, and before it decides on it.
  Recording(const std::string& node, Signal signal, const policy::Round& round,
            const std::vector<Pod>& pods);

  void add_pods(const std::vector<Pod>& pods);
  // The round's latest sample. `usage` is null if it was not measured. `awaited` is the UID of a
  // pod whose eviction had no answer when the sample was read.
  void add_reading(const policy::Round& round, const policy::Usage* usage,
                   const std::string& awaited, Mishap mishap);
  void add_answer(const std::string& uid, policy::Answer answer);

  [[nodiscard]] Signal signal() const { return signal_; }
  [[nodiscard]] bool is_full() const { return size_ >= kMostRecordedBytes; }
  // Writes what there is now. It shares that and does not copy it, and any thread may call it.
  std::function<void(FileDraft&)> writer();

 private:
  void add_line(const std::string& line);
  void add_settings(const policy::Round& round);
  std::string usage_members(const policy::Usage& usage);

  Signal signal_;
  Duration shift_;  // from the monotonic clock to the time since 1970, as it was at the start
  Amount capacity_;
  std::string header_;
  std::shared_ptr<const policy::History> first_history_;
  std::shared_ptr<const std::vector<Pod>> first_pods_;
  std::vector<std::shared_ptr<const std::string>> parts_;
  std::string last_part_;
  Bytes size_;

  // What the lines so far have said.
  std::shared_ptr<const std::vector<Pod>> pods_;
  std::optional<std::pair<SignalThresholds, policy::EvictionSettings>> settings_;
  std::map<std::string, bool> untouchable_;     // by a service's ID
  std::map<std::string, std::string> details_;  // by ID
};

}  // namespace barostat::replay
