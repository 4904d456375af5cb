#pragma once

#include <optional>
#include <vector>

#include "agent/policy/eviction/decision.h"
#include "agent/policy/eviction/restraint.h"
#include "agent/policy/eviction/watch.h"

namespace barostat::policy {

enum class Answer {
  Accepted,
  Gone,     // no pod has that UID any more, or so it seems
  Refused,  // by a disruption budget
  Failed,
};

// What the caller is able to do.
struct Powers {
  bool evict = true;  // false where taints are not permitted
  bool kill = true;
};

// The whole eviction policy: no I/O, and no clock but the times that it is given. After each sample
// call update(), then measure pods for each signal that wants_usage() and pass that to decide().
// An action changes nothing here until it is reported back, so it may be left undone.
class Evictor {
 public:
  explicit Evictor(const EvictionSettings& settings);
  void configure(const EvictionSettings& settings) { settings_ = settings; }

  void update(const Pressure& pressure, Powers powers, Instant now);
  [[nodiscard]] bool wants_usage(Signal signal, Instant now) const;
  Decision decide(Signal signal, const std::vector<Pod>& pods, const Usage& usage, Instant now);
  // The eviction of a pod that was killed, when one is due.
  std::optional<Action> follow_up(const std::vector<Pod>& pods, Instant now);

  void killed(const Action& action, Instant now);
  void eviction_sent() { restraint_.sent(); }
  void eviction_answered(const Action& action, Answer answer, Instant now);

 private:
  // The last victim for a condition. Nobody follows it until what it held shows in a reading.
  struct Relief {
    Action action;
    Instant acted_at;
    std::optional<Instant> came_at;
    bool in_doubt = false;  // the answer was Gone
  };
  struct Round;

  void expect_relief(const Action& action, Instant now);
  void settle_doubt(Signal signal, const std::vector<Pod>& pods, Instant now);
  void note_relief(Signal signal, const Usage& usage, Instant now);
  [[nodiscard]] bool awaits_relief(const Watch& watch) const;
  Decision decide_for(const Round& round);
  [[nodiscard]] std::optional<Action> last_resort(const Round& round) const;
  [[nodiscard]] Choice choose_while_waiting(const Round& round) const;
  Decision evict(const Round& round);
  [[nodiscard]] Hold delay_for(const Pod& pod, Instant now) const;

  EvictionSettings settings_;
  Powers powers_;
  std::vector<Watch> watches_;  // of each signal, the hard one first
  PerSignal<bool> read_only_;
  PerCondition<std::optional<Relief>> reliefs_;
  std::vector<Action> killed_;  // and yet to be evicted
  Restraint restraint_;
};

}  // namespace barostat::policy
