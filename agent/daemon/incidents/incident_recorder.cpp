#include "agent/daemon/incidents/incident_recorder.h"

#include <prometheus/counter.h>
#include <prometheus/registry.h>

#include <algorithm>

#include "agent/base/clock.h"
#include "agent/policy/eviction/explanation.h"

namespace barostat::daemon {
namespace {

// With no news, a record is written again once it is twice as old, within these bounds.
constexpr Duration kSoonestRefresh = 10s;
constexpr Duration kLatestRefresh = 1h;
// After a longer gap between two runs, pressure is a new episode.
constexpr Duration kLongestGapInIncident = kLatestRefresh + 10min;
// If it has gone after a longer one than this, nobody knows when it ended.
constexpr Duration kLongestGapAtEnd = 10s;

// None for a condition that a restart has only adopted.
std::optional<Signal> signal_that_raised(Condition condition, const policy::Pressure& pressure) {
  if (pressure.conditions[condition].status != ConditionStatus::True) return std::nullopt;
  for (const Signal signal : kSignals) {
    const policy::SignalVerdict& verdict = pressure.signals[signal];
    if (condition == Condition::Disk && verdict.fault != FilesystemFault::None) return signal;
    if (!raises(signal, condition) || verdict.status != policy::SignalStatus::Low) continue;
    // A stall has no level to draw, and no consumers of its own.
    return signal == Signal::MemoryStall ? Signal::MemoryAvailable : signal;
  }
  return std::nullopt;
}

Json brief_of_incident(const Json& record) {
  return Json::object(
      {{"id", record["id"]}, {"start", record["start"]}, {"condition", record["condition"]}});
}

}  // namespace

IncidentRecorder::IncidentRecorder(const Services& services, ListConsumers list_consumers)
    : state_(services.state),
      list_consumers_(std::move(list_consumers)),
      save_timer_(services.loop, [this] { save_unsaved(); }) {
  auto& raised = prometheus::BuildCounter()
                     .Name("barostat_incidents_total")
                     .Help("Episodes of pressure, in any mode.")
                     .Register(services.registry);
  auto& withheld = prometheus::BuildCounter()
                       .Name("barostat_withheld_taints_total")
                       .Help("Times that the node would have been tainted, but for observe mode.")
                       .Register(services.registry);
  for (const Condition condition : kConditions) {
    const prometheus::Labels labels{{"condition", std::string(name_of(condition))}};
    slots_[condition].raised = &raised.Add(labels);
    slots_[condition].withheld_taints = &withheld.Add(labels);
  }
  take_over();
}

// Only the newest of each condition can be unfinished.
void IncidentRecorder::take_over() {
  const auto names = store::list_incidents(state_.folder());
  if (!names) return log(Severity::Warning, "cannot read the incidents: " + names.error().message);
  PerCondition<bool> seen;
  for (auto name = names->rbegin(); name != names->rend(); ++name) {
    last_number_ = std::max(last_number_, name->number);
    const bool is_own = name->kind == store::IncidentKind::Pressure;
    const bool is_newest = is_own && !std::exchange(seen[name->condition], true);
    const bool may_have_action = is_own && !last_action_;
    if (!is_newest && !may_have_action && !briefs_.would_keep(name->number)) continue;
    auto record = store::load_incident(state_.folder(), *name);
    if (!record) continue;  // `barostat incidents` says why
    if (last_incident_.is_null()) last_incident_ = brief_of_incident(*record);
    briefs_.note(name->number, *record);
    if (may_have_action) last_action_ = last_action_in(*record);
    if (is_newest) take_over(*name, std::move(*record));
  }
}

void IncidentRecorder::take_over(store::IncidentName name, Json record) {
  if (has_ended(record)) return;
  const Instant now = monotonic_now();
  const auto written_at = written_in_this_boot(record);
  Slot& slot = slots_[name.condition];
  slot.incident.emplace(name, std::move(record));
  if (!written_at || now - *written_at > kLongestGapInIncident) {
    slot.incident->interrupt();
    return save_soon(slot);
  }
  slot.decided = slot.incident->has_actions();
  // A recording that has the first verdict stays as it is.
  if (const auto signal = slot.incident->signal(); signal && !slot.decided)
    recordings_.open(*signal);
  slot.gap = now - *written_at;
  slot.opened_at = now;
  slot.refresh_at = now + kSoonestRefresh;
}

void IncidentRecorder::step(const policy::Pressure& pressure, const config::Settings& settings,
                            Mode mode, Instant now) {
  mode_ = mode;
  for (const Condition condition : kConditions) {
    Slot& slot = slots_[condition];
    const auto signal = signal_that_raised(condition, pressure);
    if (signal && (!slot.incident || slot.incident->ended())) {
      open(*signal, pressure, settings, now);
    }
    if (slot.incident && !slot.incident->ended()) follow(slot, pressure, now);
  }
  for (const Signal signal : kThresholdSignals) {
    const auto& level = pressure.signals[signal].level;
    if (level) recent_[signal].add({now, level->available});
  }
}

void IncidentRecorder::follow(Slot& slot, const policy::Pressure& pressure, Instant now) {
  Incident& incident = slot.incident.value();
  const ConditionStatus status = pressure.conditions[incident.condition()].status;
  if (status == ConditionStatus::True) slot.gap.reset();
  // A restart has yet to measure, or to adopt the condition that is on the Node.
  const bool in_doubt = slot.gap || status == ConditionStatus::Unknown;
  const bool ends = status != ConditionStatus::True && (!in_doubt || now >= slot.refresh_at);
  const bool end_was_missed = slot.gap.value_or(Duration()) > kLongestGapAtEnd;
  if (const auto signal = incident.signal(); signal && !end_was_missed) {
    const auto& level = pressure.signals[*signal].level;
    if (level) incident.add_reading({now, level->available});
  }
  if (ends) end_was_missed ? incident.interrupt() : incident.end(now, wall_now());
  if (ends || now >= slot.refresh_at) save_soon(slot, ends);
}

void IncidentRecorder::open(Signal signal, const policy::Pressure& pressure,
                            const config::Settings& settings, Instant now) {
  save_unsaved();
  const Condition condition = condition_of(signal);
  Slot& slot = slots_[condition];
  const Onset onset{signal, pressure, settings, mode_, recent_[signal].points()};
  slot.incident.emplace(store::IncidentName{++last_number_, condition}, onset, now, wall_now());
  last_incident_ = brief_of_incident(slot.incident->to_json(now));
  slot.gap.reset();
  slot.opened_at = now;
  slot.wants_consumers = true;
  slot.decided = false;
  recordings_.open(signal);
  slot.raised->Increment();
  if (mode_ == Mode::Observe) slot.withheld_taints->Increment();
  save_soon(slot);
}

void IncidentRecorder::on_decision(Signal signal) {
  Slot& slot = slots_[condition_of(signal)];
  if (!slot.incident || std::exchange(slot.decided, true)) return;
  slot.wants_consumers = true;
  save_soon(slot);
}

void IncidentRecorder::on_action(const policy::Action& action, std::string_view outcome,
                                 const std::string& reason) {
  Slot& slot = slots_[condition_of(action.shortage.signal)];
  if (!slot.incident) return;
  Incident& incident = *slot.incident;
  incident.name_cause(action.cause, true);
  const Pod* pod = action.consumer.kind == policy::Kind::Pod ? &action.pod : nullptr;
  const ActionBrief brief{format_timestamp(wall_now()), policy::consumer_name(action.consumer, pod),
                          std::string(name_of(action.method)), std::string(outcome)};
  incident.add_action(brief, mode_, reason, monotonic_now(), wall_now());
  if (belongs_in_summary(outcome, name_of(mode_))) last_action_ = brief;
  save_soon(slot);
}

void IncidentRecorder::on_note(Signal signal, const std::string& cause,
                               const std::string& message) {
  Slot& slot = slots_[condition_of(signal)];
  if (!slot.incident) return;
  if (!slot.decided && !slot.incident->has_notes()) slot.wants_consumers = true;
  slot.incident->name_cause(cause, false);
  slot.incident->add_note(message, monotonic_now(), wall_now());
  save_soon(slot);
}

std::int64_t IncidentRecorder::enter(Json& record) {
  record.at("id") = std::to_string(++last_number_);
  const auto is_open = [](const Slot& slot) { return slot.incident && !slot.incident->ended(); };
  if (std::ranges::none_of(slots_.values, is_open)) last_incident_ = brief_of_incident(record);
  return last_number_;
}

void IncidentRecorder::save(store::IncidentName name, Json record) {
  briefs_.note(name.number, record);
  state_.put(store::incident_file(name, std::move(record)));
}

void IncidentRecorder::save_all() {
  for (Slot& slot : slots_.values) {
    slot.unsaved |= slot.incident && !slot.incident->ended() && !slot.gap;
    slot.has_news = true;
  }
  save_unsaved();
}

void IncidentRecorder::save_soon(Slot& slot, bool has_news) {
  const Instant now = monotonic_now();
  slot.unsaved = true;
  slot.has_news |= has_news;
  slot.refresh_at = now + std::clamp(now - slot.opened_at, kSoonestRefresh, kLatestRefresh);
  save_timer_.set(now);
}

void IncidentRecorder::save_unsaved() {
  for (Slot& slot : slots_.values) {
    if (!std::exchange(slot.unsaved, false) || !slot.incident) continue;
    Incident& incident = *slot.incident;
    if (const auto signal = incident.signal();
        std::exchange(slot.wants_consumers, false) && signal) {
      incident.set_consumers(list_consumers_(*signal));
    }
    const store::IncidentName name = incident.name();
    const bool has_news = std::exchange(slot.has_news, false) && !slot.gap;
    if (auto write = has_news ? recordings_.take_writer(incident.condition()) : nullptr) {
      state_.put(store::recording_file(name.number, std::move(write)));
    }
    if (incident.ended()) recordings_.close(incident.condition());
    save(name, incident.to_json(monotonic_now()));
  }
}

}  // namespace barostat::daemon
