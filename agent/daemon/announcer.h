#pragma once

#include <functional>

#include "agent/client/api_client.h"
#include "agent/policy/verdict.h"

namespace barostat::daemon {

// Says each change of a condition, or of a signal's health, once: in the log and as an Event.
class Announcer {
 public:
  explicit Announcer(std::function<void(client::Event)> record_event)
      : record_event_(std::move(record_event)) {}

  void on_pressure(const policy::Pressure& pressure, Instant now);
  // Events wait for the first sight of the Node, which tells what an earlier run has said already.
  void on_first_node(const PerCondition<std::optional<policy::ConditionVerdict>>& adopted);

 private:
  struct HealthSaid {
    policy::SignalStatus status = policy::SignalStatus::Ok;
    Instant quiet_until;
  };

  static void announce_health(std::string_view signal, policy::SignalStatus status,
                              const std::string& why, HealthSaid& said, Instant now);
  void announce_condition(Condition condition, const policy::Pressure& pressure);
  void record_condition(Condition condition) const;

  std::function<void(client::Event)> record_event_;
  PerSignal<HealthSaid> health_;
  PerCondition<policy::ConditionVerdict> said_;
  PerCondition<std::optional<Signal>> raised_by_;
  bool node_seen_ = false;
};

}  // namespace barostat::daemon
