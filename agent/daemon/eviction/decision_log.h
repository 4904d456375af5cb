#pragma once

#include <deque>
#include <set>
#include <string>

#include "agent/daemon/incidents/incident_recorder.h"
#include "agent/daemon/journal.h"
#include "agent/daemon/services.h"
#include "agent/model/mode.h"
#include "agent/policy/eviction/evictor.h"

namespace barostat::daemon {

std::string describe_target(const policy::Action& action);
// "VERB TARGET: WHY".
std::string describe_action(std::string_view verb, const std::string& target,
                            const policy::Action& action);

// Tells each decision to the journal, to `status`, to its incident and as an Event. What the policy
// repeats at every measurement is told once while its condition stays raised.
class DecisionLog {
 public:
  DecisionLog(std::function<void(client::Event)> record_event, IncidentRecorder& incidents)
      : record_event_(std::move(record_event)), incidents_(incidents) {}

  void decided(const policy::Action& action) { incidents_.on_decision(action.shortage.signal); }
  void done(const policy::Action& action, const std::string& target);
  void migrating(const policy::Action& action);
  void called_off(const policy::Action& action, const std::string& why);
  // Whether this is news, which it is once in each shortage.
  bool withheld(const policy::Action& action, Mode mode);
  void failed(const policy::Action& action, std::string_view kind, const std::string& cause);
  // Whether this is news.
  bool nothing_done(const policy::Inaction& inaction);
  void note(const policy::Shortage& shortage, const std::string& message);
  // To the journal, with `entry` as its fields, and to `status`.
  void write_down(Severity severity, const std::string& message, Json entry,
                  const std::string& for_journal = "");
  void end_episode(Condition condition) { said_[condition].clear(); }
  void end_shortage(Signal signal) { withheld_[signal].clear(); }

  [[nodiscard]] Json recent() const;

 private:
  struct Deed {
    const char* outcome;
    const char* verb;
    const char* pod_reason;   // of the Event on the pod
    const char* node_reason;  // of those on the Node and on the pod's owner
  };

  void tell_deed(const policy::Action& action, const std::string& target, const Deed& deed);
  bool is_news(const policy::Shortage& shortage, std::string topic);
  void tell(Severity severity, std::string_view outcome, const std::string& message,
            const policy::Shortage& shortage, const policy::Action* action);

  std::function<void(client::Event)> record_event_;
  IncidentRecorder& incidents_;
  PerCondition<std::set<std::string>> said_;
  PerSignal<std::set<std::string>> withheld_;
  std::deque<Json> recent_;
};

}  // namespace barostat::daemon
