#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "agent/policy/eviction/ranking.h"

namespace barostat::policy {

struct Grower {
  const RankedPod* ranked = nullptr;
  Amount growth;
  Amount fall;             // of the signal, over the same time
  bool contested = false;  // it may only be swinging, and another pod has grown half as much
};

// Where a fall comes from. Pods are named only while it is going on.
enum class FallSource {
  None,
  PodGrowth,  // unprotected pods, beyond what they have held before
  PodSwing,   // unprotected pods, back up to what they have held before
  Outside,    // the host, or protected pods
};

struct Evidence {
  std::vector<Grower> causes;     // in the order of eviction
  std::optional<Grower> suspect;  // the candidate that leads the latest fall, however small
  FallSource source = FallSource::None;
  std::optional<Grower> protected_grower;  // when a protected pod leads it
  Duration watched_for{};
};

struct Inquiry {
  Amount threshold;
  Instant crossed_at;
  Instant not_before;     // leaves out what happened earlier
  bool pressing = false;  // a smaller fall counts
};

// Each pod's use since a signal came near its threshold. It keeps the first look and a few later
// ones, ever sparser with age, so that it can tell a leak of any speed from growth that ended long
// ago, and both from use that swings.
class GrowthLog {
 public:
  void record(Amount available, Amount threshold, const Usage& usage, Instant now);
  // Measuring has stopped, so the next change in a pod's use has no known time.
  void pause() { paused_ = true; }
  // The pod counts from its next look.
  void forget(const std::string& host_uid);

  [[nodiscard]] Evidence weigh(const Ranking& ranking, const Inquiry& inquiry) const;
  [[nodiscard]] bool rose_after(const std::string& host_uid, Instant time) const;

  struct Look {
    Instant time;
    Amount available;
  };
  [[nodiscard]] const Look* latest() const { return looks_.empty() ? nullptr : &looks_.back(); }
  [[nodiscard]] bool paused() const { return paused_; }

 private:
  struct Mark {
    Amount use;
    Amount peak;
  };
  struct Track {
    std::vector<Mark> marks;  // one for each look
    Amount risen_to;          // its use at rose_at
    std::optional<Instant> rose_at;
    Instant seen_at;
  };
  struct Tracked {
    const RankedPod* ranked;
    const Track* track;
  };
  struct Shares;

  void extend(Track& track, Amount use, Amount threshold, Instant now) const;
  void thin_out();
  [[nodiscard]] Amount held_by_departed(const Usage& usage) const;
  [[nodiscard]] Duration age_of(std::size_t look) const;
  [[nodiscard]] Amount fall_since(std::size_t look) const;
  [[nodiscard]] std::size_t oldest_within(Duration age) const;
  [[nodiscard]] std::size_t highest_within(Duration age) const;
  [[nodiscard]] std::optional<std::size_t> start_of_present_fall(Amount least) const;
  [[nodiscard]] Shares shares_since(std::size_t look, const std::vector<Tracked>& pods) const;
  [[nodiscard]] std::vector<Grower> causes_since(std::size_t look, const std::vector<Tracked>& pods,
                                                 const Inquiry& inquiry) const;
  [[nodiscard]] std::vector<Grower> find_causes(const std::vector<Tracked>& pods,
                                                const Inquiry& inquiry) const;
  [[nodiscard]] bool one_pod_leads(const std::vector<Tracked>& pods, Amount threshold) const;

  std::vector<Look> looks_;  // oldest first
  std::map<std::string, Track> tracks_;
  std::set<std::string> unreadable_;  // there at the latest look, with no figure
  bool paused_ = false;
};

}  // namespace barostat::policy
