#pragma once

#include "agent/replay/recording.h"

namespace barostat::daemon {

// Keeps a recording of each open incident. One that fills up before anybody is chosen to go starts
// afresh, so that it always has the first verdict.
class IncidentRecordings {
 public:
  // From the next round on. A signal that evicts nobody has no recording.
  void open(Signal signal);
  void close(Condition condition) { slots_[condition] = {}; }
  // Null if there is none, or it has nothing new.
  std::function<void(FileDraft&)> take_writer(Condition condition);

  // In each round, in this order.
  void begin_round(const std::string& node, const policy::Round& round,
                   const std::vector<Pod>& pods);
  void measured(Signal signal, const policy::Round& round, const policy::Usage& usage,
                bool has_verdict, replay::Mishap mishap);
  void end_round(const policy::Round& round);

  // Between rounds.
  void pods_changed() { pods_have_changed_ = true; }
  void sent(const policy::Action& action);
  void answered(const policy::Action& action, policy::Answer answer);

 private:
  struct Slot {
    std::optional<Signal> signal;
    std::optional<replay::Recording> recording;
    bool has_verdict = false;
    bool has_news = false;
    bool owes_reading = false;
    std::string awaited;  // as this round began
  };

  PerCondition<Slot> slots_;
  PerCondition<std::string> unanswered_;  // the UID of a pod
  bool pods_have_changed_ = false;
};

}  // namespace barostat::daemon
