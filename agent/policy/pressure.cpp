#include "agent/policy/pressure.h"

#include <fmt/core.h>

#include "agent/base/back_off.h"
#include "agent/base/text.h"
#include "agent/policy/node/condition_message.h"

namespace barostat::policy {
namespace {

constexpr PerCondition<const char*> kCalmReasons{"BarostatMemorySufficient",
                                                 "BarostatDiskSufficient", "BarostatPIDsSufficient",
                                                 "BarostatCNIReady"};
constexpr PerCondition<const char*> kCalmMessages{
    "no memory threshold is met", "no disk threshold is met", "no PID threshold is met",
    "the CNI config and its plugins are in place"};
constexpr const char* kNoAnswer = "the probe has not answered for 5s";

// A condition goes with its cause. After a relapse it stays this long, and doubles with each.
constexpr Duration kFirstRelapseTransition = 2s;
constexpr Duration kRelapseWindow = 1min;
constexpr Duration kLongestNetworkTransition = 20s;

// What the signals of one condition say at this moment.
struct Findings {
  std::optional<ConditionVerdict> trouble;
  bool measured = false;
  bool roomy = true;                // every signal is far above its thresholds
  bool trouble_unmeasured = false;  // a signal that was low has turned unknown
  std::string why_unknown;
  std::string why_misread;
  std::string why_unsupported;
};

std::optional<ThresholdVerdict> judge_threshold(const std::optional<Threshold>& threshold,
                                                ThresholdState& state, const Level& level,
                                                Amount minimum_reclaim, bool reclaims_at_once,
                                                Instant now) {
  if (!threshold) {
    state = {};
    return std::nullopt;
  }
  const Amount value = resolve(threshold->value, level.capacity);
  // A threshold that has been lowered under the node was never crossed: nothing is to be reclaimed.
  if (value < state.value && level.available >= value) state = {};
  state.value = value;
  if (state.met_since && level.available < value && now - *state.met_since >= kSeenByKubelet) {
    state.lasted = true;
  }
  const bool reclaiming = (state.firing || state.adopted) && (reclaims_at_once || state.lasted);
  const bool met = level.available < value + (reclaiming ? minimum_reclaim : Amount());
  if (met) {
    // An adopted threshold keeps its condition raised, but fires only on a crossing that this run
    // sees.
    if (state.firing || level.available < value) {
      state.met_since = state.met_since.value_or(now);
      state.firing = now - *state.met_since >= threshold->grace;
    } else {
      state.met_since.reset();
    }
  } else {
    state = {};
  }
  return ThresholdVerdict{value, threshold->origin, met, state.firing};
}

// As if the one of `limits` that binds were the only one.
SignalVerdict judge_limit(const SignalThresholds& thresholds, LimitState& state,
                          const Limits& limits, bool kubelet_agrees, Instant now) {
  const Level& level = limits.binding();
  SignalVerdict verdict{.level = level, .limits = limits};
  const Amount reclaim = resolve(thresholds.minimum_reclaim, level.capacity);
  const bool at_once = !thresholds.reclaim_inherited || kubelet_agrees;
  verdict.hard = judge_threshold(thresholds.hard, state.hard, level, reclaim, at_once, now);
  verdict.soft = judge_threshold(thresholds.soft, state.soft, level, reclaim, at_once, now);
  const bool is_met = met_threshold(verdict) != nullptr;
  const bool is_dip = is_met && !at_once && !state.hard.lasted && !state.soft.lasted;
  verdict.minimum_reclaim = is_dip ? Amount() : reclaim;
  verdict.status = is_met ? SignalStatus::Low : SignalStatus::Ok;
  return verdict;
}

// The limit with less left binds. But a percentage is of the limit that it is held against, so the
// other may be further under its own thresholds.
bool binds_before(const SignalVerdict& one, const SignalVerdict& other) {
  const auto ease = [](const SignalVerdict& of) {
    return std::tuple(!of.hard || !of.hard->met, !of.soft || !of.soft->firing,
                      !of.soft || !of.soft->met, of.level.value().available);
  };
  return ease(one) < ease(other);
}

void judge_signal(Signal signal, const SignalThresholds& thresholds, const SignalReading& reading,
                  Instant now, PressureState& kept, Pressure& pressure) {
  SignalState& state = kept.signals[signal];
  SignalVerdict& verdict = pressure.signals[signal];
  const bool fresh = now - reading.taken_at <= kReadingLifetime;
  if (reading.level.health() == Health::Unsupported) {
    state = {};
    verdict.status = SignalStatus::Unsupported;
    verdict.why_absent = reading.level.why();
  } else if (!thresholds.why_unknown.empty() && !thresholds.soft) {
    verdict.why_absent = "its threshold is not known: " + thresholds.why_unknown;
  } else if (!reading.level || !fresh) {
    // A grace period counts only time that was seen.
    for (LimitState* limit : {&state.node, &state.pods}) {
      if (!limit->soft.firing) limit->soft.met_since.reset();
    }
    verdict.why_absent = reading.level ? kNoAnswer : reading.level.why();
  } else {
    const bool kubelet_agrees = kept.facts.kubelet_agrees[condition_of(signal)];
    const auto pods = reading.pods_level ? std::optional(*reading.pods_level) : std::nullopt;
    verdict = judge_limit(thresholds, state.node, {*reading.level, pods}, kubelet_agrees, now);
    if (pods) {
      SignalVerdict& other = pressure.under_other_limit[signal].emplace(
          judge_limit(thresholds, state.pods, {*reading.level, pods, true}, kubelet_agrees, now));
      if (binds_before(other, verdict)) std::swap(other, verdict);
      other.taken_at = reading.taken_at;
    } else {
      state.pods = {};
    }
    verdict.device = reading.device;
    if (verdict.hard && reading.level->available < ahead_level_of(verdict.hard->value))
      verdict.ahead_since = kept.facts.ahead_since[signal];
    if (verdict.ahead_since) verdict.status = SignalStatus::Low;
    state.was_low = verdict.status == SignalStatus::Low;
  }
  verdict.taken_at = reading.taken_at;
  if (fresh && reading.fault != FilesystemFault::None &&
      verdict.status != SignalStatus::Unsupported) {
    verdict.fault = reading.fault;
    verdict.status = SignalStatus::Low;
    state.was_low = true;
  }
}

bool is_roomy(const SignalVerdict& verdict) {
  return !verdict.level ||
         verdict.level->available >= first_threshold_of(verdict) * kRoomyThresholds;
}

ConditionVerdict describe_low(Signal signal, const SignalVerdict& verdict) {
  const std::string_view filesystem = split(name_of(signal), '.').front();
  if (verdict.fault == FilesystemFault::ReadOnly) {
    return {ConditionStatus::True, "BarostatFilesystemReadOnly",
            fmt::format("{} has turned read-only", filesystem)};
  }
  if (verdict.fault != FilesystemFault::None) {
    return {ConditionStatus::True, "BarostatFilesystemFailed",
            fmt::format("{} {}", filesystem, describe_fault(verdict.fault))};
  }
  if (met_threshold(verdict) == nullptr) {
    return {
        ConditionStatus::True, std::string(row_of(signal).low_reason),
        fmt::format("{} is {}, and a pod's writes would reach the hard threshold of {} within {}",
                    name_of(signal),
                    format_amount(resource_of(signal), verdict.level.value().available),
                    format_amount(resource_of(signal), guard_threshold(verdict)),
                    format_duration(kDiskLookAhead))};
  }
  const Crossing crossing{signal,
                          verdict.level.value().available,
                          met_threshold(verdict)->value,
                          verdict.hard && verdict.hard->met,
                          verdict.minimum_reclaim,
                          verdict.limits};
  const bool past_grace = verdict.soft && verdict.soft->firing;
  return {.status = ConditionStatus::True,
          .reason = std::string(row_of(signal).low_reason),
          .message = encode_message({crossing_finding(crossing), past_grace}),
          .past_grace = past_grace};
}

// The reason that stands is kept while it is true, so that two signals do not take turns.
void add_trouble(Findings& findings, ConditionVerdict trouble, const ConditionState& state) {
  const bool stands = trouble.reason == state.verdict.reason;
  if (!findings.trouble || (stands && findings.trouble->reason != trouble.reason)) {
    findings.trouble = std::move(trouble);
  }
}

void add_absence(Findings& findings, SignalStatus status, std::string_view signal,
                 const std::string& why) {
  std::string& text =
      status == SignalStatus::Unknown ? findings.why_unknown : findings.why_unsupported;
  if (text.empty()) text = fmt::format("{} is {}: {}", signal, name_of(status), why);
}

ConditionVerdict settle(Condition condition, ConditionState& state, const Findings& findings,
                        Duration transition_period, Instant now) {
  const bool raised = state.verdict.status == ConditionStatus::True;
  if (findings.why_unknown.empty()) state.adopted = false;
  if (findings.trouble) {
    state.last_met = now;
    if (!raised) state.relapses = state.cleared_at > now - kRelapseWindow ? state.relapses + 1 : 0;
    const bool grace_has_ended = findings.trouble->past_grace && !state.verdict.past_grace;
    if (!raised || state.verdict.reason != findings.trouble->reason || grace_has_ended) {
      state.verdict = *findings.trouble;
    }
  } else if (!findings.why_misread.empty()) {
    state.verdict = {ConditionStatus::Unknown, kMisreadReason, findings.why_misread, true};
  } else if (raised && (findings.trouble_unmeasured || state.adopted)) {
    state.last_met = now;
  } else if (raised && now - state.last_met < transition_period) {
    return state.verdict;
  } else if (!findings.why_unknown.empty() && (!raised || !findings.measured)) {
    if (!raised)
      state.verdict = {ConditionStatus::Unknown, "BarostatSignalUnknown", findings.why_unknown};
  } else if (findings.measured) {
    state.verdict = {ConditionStatus::False, kCalmReasons[condition], kCalmMessages[condition]};
  } else {
    state.verdict = {ConditionStatus::False, "BarostatNotWatched", findings.why_unsupported};
  }
  if (raised && state.verdict.status != ConditionStatus::True) state.cleared_at = now;
  return state.verdict;
}

Duration transition_period_for(const PressureSettings& settings, Condition condition,
                               const PressureState& state, const Findings& findings) {
  const int relapses = state.conditions[condition].relapses;
  // The network condition costs traffic, so it goes as soon as the CNI is mended, unless that
  // flaps.
  if (condition == Condition::Network) {
    return back_off_after(relapses, kFirstRelapseTransition, kLongestNetworkTransition);
  }
  const bool cured = state.facts.cause_has_left[condition] && findings.roomy && !findings.trouble;
  if (!cured || settings.transition_period_given) return settings.transition_period;
  return back_off_after(relapses, kFirstRelapseTransition, settings.transition_period);
}

void weigh_network(const PressureSettings& settings, const Readings& readings, Instant now,
                   PressureState& state, Pressure& pressure, Findings& findings) {
  const auto& network = readings.network;
  const Instant taken_at = readings.signals[Signal::CniReady].taken_at;
  SignalStatus& status = pressure.signals[Signal::CniReady].status;
  const ConditionState& condition = state.conditions[Condition::Network];
  if (!network || now - taken_at > kReadingLifetime) {
    const bool unsupported = network.health() == Health::Unsupported;
    status = unsupported ? SignalStatus::Unsupported : SignalStatus::Unknown;
    state.network_down_since.reset();
    // A folder that is being made anew is gone for a moment.
    findings.measured = !unsupported && condition.verdict.status == ConditionStatus::False &&
                        now - state.network_known_at < settings.network_grace;
    if (findings.measured) return;
    add_absence(findings, status, "CNI readiness", network ? kNoAnswer : network.why());
    return;
  }
  // Other files in the CNI's folders change all the time, such as a token that is renewed.
  if (network->ready || disproved_by(state.why_misread) != network->message ||
      state.why_misread.empty()) {
    state.why_misread = why_misread(*network, state.facts.last_addressed);
  }
  findings.why_misread = state.why_misread;
  if (!findings.why_misread.empty()) {
    state.network_down_since.reset();
    return;
  }
  state.network_known_at = taken_at;
  findings.measured = true;
  status = network->ready ? SignalStatus::Ok : SignalStatus::Low;
  if (network->ready) {
    state.network_down_since.reset();
    return;
  }
  // By the readings' own times: one bad reading that merely grows old proves nothing.
  state.network_down_since = state.network_down_since.value_or(taken_at);
  const Instant due = *state.network_down_since + settings.network_grace;
  const bool raised = condition.verdict.status == ConditionStatus::True;
  const bool lasted = taken_at >= due;
  pressure.wants_discovery = !raised && lasted && state.facts.discovered_at < due;
  if (raised || (lasted && !pressure.wants_discovery)) {
    findings.trouble = {ConditionStatus::True, "Barostat" + network->reason, network->message};
  } else if (condition.verdict.status == ConditionStatus::Unknown) {
    add_absence(findings, SignalStatus::Unknown, "CNI readiness", network->message);
  }
}

void weigh_stall(const PressureSettings& settings, const Readings& readings, PressureState& state,
                 Pressure& pressure, Findings& findings) {
  const auto step = judge_stall(settings.stall_threshold_share, state.stall, readings.stall,
                                verdict_on_node(pressure, Signal::MemoryAvailable));
  state.stall = step.state;
  pressure.signals[Signal::MemoryStall] = step.verdict;
  pressure.stall = step.figures;
  bool& was_low = state.signals[Signal::MemoryStall].was_low;
  if (step.verdict.status == SignalStatus::Unknown) {
    findings.trouble_unmeasured |= was_low;
    return;
  }
  was_low = step.verdict.status == SignalStatus::Low;
  if (!was_low) return;
  const SignalRow& row = row_of(Signal::MemoryStall);
  add_trouble(
      findings,
      {ConditionStatus::True, std::string(row.low_reason),
       fmt::format("{} is {:.0f}%, over the threshold of {:.0f}%", row.name,
                   step.figures.share.value() * 100, settings.stall_threshold_share.value() * 100)},
      state.conditions[row.condition]);
}

// Until nodefs has answered, nobody can tell.
bool is_on_a_guarded_filesystem(Signal signal, const Readings& readings) {
  if (condition_of(signal) != Condition::Disk) return false;
  const std::string& device = readings.signals[signal].device;
  const std::string& nodefs = readings.signals[Signal::NodefsAvailable].device;
  const std::string& imagefs = readings.signals[Signal::ImagefsAvailable].device;
  return nodefs.empty() || device == nodefs || (device == imagefs && !device.empty());
}

void weigh_level(Signal signal, const PressureSettings& settings, const Readings& readings,
                 Instant now, PressureState& state, Pressure& pressure, Findings& findings) {
  const Condition condition = condition_of(signal);
  const SignalThresholds& thresholds = settings.thresholds[signal];
  judge_signal(signal, thresholds, readings.signals[signal], now, state, pressure);
  SignalVerdict& verdict = pressure.signals[signal];
  if (!raises(signal, condition)) {
    // Pods run on with full logs, but none can start where its logs' folder cannot be made.
    const bool has_failed = verdict.fault != FilesystemFault::None;
    if (has_failed)
      add_trouble(findings, describe_low(signal, verdict), state.conditions[condition]);
    verdict.redundant =
        is_on_a_guarded_filesystem(signal, readings) &&
        (!has_failed || readings.signals[Signal::NodefsAvailable].fault == verdict.fault);
    return;
  }
  if (verdict.status == SignalStatus::Low) {
    add_trouble(findings, describe_low(signal, verdict), state.conditions[condition]);
  }
  if (verdict.level) {
    findings.measured = true;
    findings.roomy &=
        is_roomy(verdict_on_node(pressure, signal)) && is_roomy(verdict_on_pods(pressure, signal));
  } else if (!thresholds.hard && !thresholds.soft && thresholds.why_unknown.empty()) {
    if (findings.why_unsupported.empty())
      findings.why_unsupported = fmt::format("{} is switched off", name_of(signal));
  } else {
    findings.trouble_unmeasured |= state.signals[signal].was_low;
    add_absence(findings, verdict.status, name_of(signal), verdict.why_absent);
  }
}

}  // namespace

PressureStep judge_pressure(const PressureSettings& settings, PressureState state,
                            const Readings& readings, Instant now) {
  Pressure pressure;
  PerCondition<Findings> findings;
  for (const SignalRow& row : kSignalTable) {
    Findings& found = findings[row.condition];
    switch (row.rule) {
      case Rule::Level:
        weigh_level(row.signal, settings, readings, now, state, pressure, found);
        break;
      case Rule::Stall: weigh_stall(settings, readings, state, pressure, found); break;
      case Rule::Readiness: weigh_network(settings, readings, now, state, pressure, found); break;
    }
  }
  for (const Condition condition : kConditions) {
    ConditionState& kept = state.conditions[condition];
    const Duration period = transition_period_for(settings, condition, state, findings[condition]);
    pressure.conditions[condition] = settle(condition, kept, findings[condition], period, now);
    if (kept.verdict.status == ConditionStatus::True && kept.last_met < now &&
        findings[condition].measured) {
      pressure.clears_in[condition] = kept.last_met + period - now;
    }
  }
  return {std::move(state), std::move(pressure)};
}

PressureState adopt_raised(PressureState state, Condition condition, ConditionVerdict verdict,
                           Instant now, bool lasted) {
  ConditionState& kept = state.conditions[condition];
  if (kept.verdict.status == ConditionStatus::True && kept.verdict.reason != verdict.reason) {
    return state;
  }
  // A reason that names its signal waits for that one alone, whose minimum reclaim still applies.
  bool names_signal = false;
  const ConditionMessage message = decode_message(verdict.message);
  verdict.past_grace = message.past_grace;
  for (const Signal signal : kThresholdSignals) {
    if (verdict.reason != row_of(signal).low_reason) continue;
    names_signal = true;
    SignalState& of_signal = state.signals[signal];
    of_signal.was_low = true;
    LimitState& raising = is_pods_crossing(message.finding) ? of_signal.pods : of_signal.node;
    raising.hard.adopted = is_hard_crossing(message.finding);
    raising.soft.adopted = message.past_grace;
    raising.hard.lasted |= lasted && raising.hard.adopted;
    raising.soft.lasted |= lasted && raising.soft.adopted;
  }
  kept = {std::move(verdict), now, !names_signal};
  return state;
}

}  // namespace barostat::policy
