#include "agent/daemon/announcer.h"

#include <fmt/core.h>

#include "agent/daemon/journal.h"

namespace barostat::daemon {
namespace {

using policy::SignalStatus;

// A file that comes and goes at every sample must not flood the journal.
constexpr Duration kHealthLogSpacing = 5s;

// The signal that is low, or else the one that was, or else the nearest to its threshold.
std::optional<Signal> telling_signal(Condition condition, const policy::Pressure& pressure,
                                     std::optional<Signal> was_low) {
  std::optional<Signal> telling;
  double least_ratio = 0;
  for (const Signal signal : kThresholdSignals) {
    const auto& verdict = pressure.signals[signal];
    const auto& threshold = verdict.hard ? verdict.hard : verdict.soft;
    if (condition_of(signal) != condition || !verdict.level || !threshold) continue;
    if (verdict.status == SignalStatus::Low) return signal;
    const double ratio = signal == was_low ? 0
                                           : ratio_of(verdict.level->available,
                                                      std::max(threshold->value, Amount(1)));
    if (!telling || ratio < least_ratio) {
      telling = signal;
      least_ratio = ratio;
    }
  }
  return telling;
}

}  // namespace

void Announcer::on_pressure(const policy::Pressure& pressure, Instant now) {
  for (const SignalRow& row : kSignalTable) {
    // The CNI's condition has no other signal, and so says it all.
    if (row.response == Response::Report || row.rule == Rule::Readiness) continue;
    const auto& verdict = pressure.signals[row.signal];
    announce_health(row.name, verdict.status, verdict.why_absent, health_[row.signal], now);
  }
  for (const Condition condition : kConditions) {
    const auto& verdict = pressure.conditions[condition];
    if (verdict.status != said_[condition].status || verdict.reason != said_[condition].reason) {
      announce_condition(condition, pressure);
    }
  }
}

void Announcer::on_first_node(
    const PerCondition<std::optional<policy::ConditionVerdict>>& adopted) {
  node_seen_ = true;
  for (const Condition condition : kConditions) {
    if (const auto& verdict = adopted[condition]) {
      said_[condition] = *verdict;
      log(Severity::Info, fmt::format("{} is taken over from an earlier run: {}",
                                      name_of(condition), verdict->message));
    } else if (said_[condition].status == ConditionStatus::True) {
      record_condition(condition);
    }
  }
}

void Announcer::announce_health(std::string_view signal, SignalStatus status,
                                const std::string& why, HealthSaid& said, Instant now) {
  if (status == SignalStatus::Low) status = SignalStatus::Ok;
  if (status == said.status || now < said.quiet_until) return;
  said = {status, now + kHealthLogSpacing};
  log(status == SignalStatus::Unknown ? Severity::Warning : Severity::Info,
      status == SignalStatus::Ok ? fmt::format("{} can be read again", signal)
                                 : fmt::format("{} is {}: {}", signal, name_of(status), why),
      {{"SIGNAL", std::string(signal)}});
}

void Announcer::announce_condition(Condition condition, const policy::Pressure& pressure) {
  const bool was_raised = said_[condition].status == ConditionStatus::True;
  policy::ConditionVerdict& verdict = said_[condition] = pressure.conditions[condition];
  const bool raised = verdict.status == ConditionStatus::True;

  LogFields fields{{"CONDITION", std::string(name_of(condition))},
                   {"STATUS", std::string(name_of(verdict.status))},
                   {"REASON", verdict.reason}};
  const auto signal = telling_signal(condition, pressure, raised_by_[condition]);
  raised_by_[condition] = raised ? signal : std::nullopt;
  if (signal) {
    const auto& seen = pressure.signals[*signal];
    const auto* met = met_threshold(seen);
    const Amount threshold =
        (met != nullptr ? *met : (seen.hard ? seen.hard : seen.soft).value()).value;
    const Amount available = seen.level.value().available;
    fields.emplace_back("SIGNAL", name_of(*signal));
    fields.emplace_back("AVAILABLE", std::to_string(available.count()));
    fields.emplace_back("THRESHOLD", std::to_string(threshold.count()));
    if (seen.limits.pods) fields.emplace_back("LIMIT", seen.limits.binding_name());
    if (verdict.status == ConditionStatus::False) {
      verdict.message = fmt::format("{}, and its threshold {}",
                                    describe_available(*signal, available, seen.limits),
                                    format_amount(resource_of(*signal), threshold));
    }
  }
  log(raised ? Severity::Warning : Severity::Info,
      fmt::format("{} is {}: {}", name_of(condition), name_of(verdict.status), verdict.message),
      fields);
  if (node_seen_ && (raised || was_raised)) record_condition(condition);
}

void Announcer::record_condition(Condition condition) const {
  const policy::ConditionVerdict& verdict = said_[condition];
  record_event_({.warning = verdict.status == ConditionStatus::True,
                 .reason = verdict.reason,
                 .message = fmt::format("{} is {}: {}", name_of(condition), name_of(verdict.status),
                                        verdict.message)});
}

}  // namespace barostat::daemon
