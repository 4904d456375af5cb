#include "agent/daemon/incidents/incident.h"

#include <algorithm>

#include "agent/base/clock.h"
#include "agent/base/text.h"
#include "agent/base/version.h"
#include "agent/daemon/forecast/top_report.h"

namespace barostat::daemon {
namespace {

// Together they keep a record under 120Ki, with the longest names that Kubernetes allows.
constexpr std::size_t kMostActionsInRecord = 40;
constexpr std::size_t kMostNotesInRecord = 10;
constexpr std::size_t kConsumersInRecord = 8;
constexpr std::size_t kCandidatesInRecord = 4;  // the largest, beside those
constexpr std::size_t kLongestReason = 800;
// A record has its start on both clocks, each in whole seconds.
constexpr Duration kRoundingOfTimes = 2s;

Json settings_at(const Onset& onset) {
  const policy::EvictionSettings& eviction = onset.settings.eviction;
  Json json = Json::object({{"version", version()},
                            {"mode", name_of(onset.mode)},
                            {"eviction-order", name_of(eviction.order)},
                            {"evict-within-request", eviction.evict_within_request},
                            {"emergency-kill", eviction.emergency_kill},
                            {"emergency-kill-scope", name_of(eviction.kill_scope)}});
  const auto add = [&](const char* key, const std::string& value) {
    if (!value.empty()) json.append(key, cut_text(value, kLongestReason));
  };
  add("protect-namespaces", join(eviction.protect_namespaces, ","));
  add("evict-first-namespaces", join(eviction.evict_first_namespaces, ","));
  if (eviction.protect_priority) json.append("protect-priority", eviction.protect_priority);
  const policy::SignalVerdict& verdict = onset.pressure.signals[onset.signal];
  const auto amount = [&](Amount value) { return format_amount(resource_of(onset.signal), value); };
  if (verdict.hard) add("eviction-hard", amount(verdict.hard->value));
  if (verdict.soft) add("eviction-soft", amount(verdict.soft->value));
  if (verdict.minimum_reclaim > Amount()) {
    add("eviction-minimum-reclaim", amount(verdict.minimum_reclaim));
  }
  return json;
}

Json threshold_at(const Onset& onset) {
  if (row_of(onset.signal).rule != Rule::Level) return {};
  const policy::SignalVerdict& verdict = onset.pressure.signals[onset.signal];
  const policy::ThresholdVerdict* met = policy::met_threshold(verdict);
  return met != nullptr ? met->value : policy::guard_threshold(verdict);
}

Json limit_at(const Onset& onset) {
  if (row_of(onset.signal).rule != Rule::Level || !has_last_resort(resource_of(onset.signal)))
    return {};
  return onset.pressure.signals[onset.signal].limits.binding_name();
}

// In whole seconds, so that no stored number can overflow the clock's microseconds.
Duration stored_seconds(const Json& json) {
  return std::chrono::seconds(
      std::clamp<std::int64_t>(json.integer().value_or(0), INT32_MIN, INT32_MAX));
}

std::int64_t whole_seconds(Duration duration) {
  return std::chrono::floor<std::chrono::seconds>(duration).count();
}

Json record_at_onset(store::IncidentName name, const Onset& onset, Instant now, WallTime wall) {
  const std::string& message = onset.pressure.conditions[name.condition].message;
  Json record = bare_record(name, wall, cut_text(message, kLongestReason), onset.mode);
  record.at("id") = std::to_string(name.number);
  record.at("signal") = name_of(onset.signal);
  record.at("threshold") = threshold_at(onset);
  record.at("boundBy") = limit_at(onset);
  if (!onset.before.empty()) record.at("before") = onset.before.front().available;
  record.at("settings") = settings_at(onset);
  record.append("boot", boot_id());
  record.append("startUptime", whole_seconds(now.time_since_epoch()));
  return record;
}

}  // namespace

Incident::Incident(store::IncidentName name, const Onset& onset, Instant now, WallTime wall)
    : name_(name),
      record_(record_at_onset(name, onset, now, wall)),
      signal_(onset.signal),
      began_at_(now),
      trace_(onset.before, now) {}

Incident::Incident(store::IncidentName name, Json record)
    : name_(name),
      record_(std::move(record)),
      signal_(parse_signal(record_["signal"].text())),
      began_at_(stored_seconds(record_["startUptime"])) {
  std::vector<policy::TracePoint> points;
  for (const Json& sample : record_["samples"].items()) {
    if (sample.items().size() != 2) continue;
    points.push_back({began_at_ + stored_seconds(sample.items()[0]),
                      Amount(sample.items()[1].integer().value_or(0))});
  }
  trace_ = {std::move(points), began_at_};
}

void Incident::add_reading(policy::TracePoint point) { trace_.add(point); }

// The first half stays, and the rest are the latest.
void Incident::append(std::string_view list, Json item, std::size_t most) {
  std::vector<Json> items = record_[list].items();
  if (items.size() >= most) {
    items.erase(items.begin() + static_cast<std::ptrdiff_t>(most / 2));
    record_.at("omitted") = record_["omitted"].integer().value_or(0) + 1;
  }
  Json& kept = record_.at(list) = Json::array();
  for (Json& old : items) kept.push_back(std::move(old));
  kept.push_back(std::move(item));
}

void Incident::add_action(const ActionBrief& action, Mode mode, const std::string& reason,
                          Instant now, WallTime wall) {
  Json entry = barostat::to_json(action);
  entry.at("time") = timestamp(now, wall);
  entry.append("mode", name_of(mode));
  entry.append("second", whole_seconds(now - began_at_));
  entry.append("reason", cut_text(reason, kLongestReason));
  append("actions", std::move(entry), kMostActionsInRecord);
}

void Incident::add_note(const std::string& message, Instant now, WallTime wall) {
  append("notes",
         Json::object(
             {{"time", timestamp(now, wall)}, {"message", cut_text(message, kLongestReason)}}),
         kMostNotesInRecord);
}

void Incident::name_cause(const std::string& cause, bool acted_on) {
  if (cause.empty()) return;
  if (record_["cause"].is_null() || (acted_on && !has_actions())) record_.at("cause") = cause;
}

void Incident::set_consumers(const policy::Consumers& consumers) {
  std::multimap<Amount, const policy::Consumer*, std::greater<>> candidates;
  for (const policy::Consumer& one : consumers.all) {
    if (one.is_candidate) candidates.emplace(one.use, &one);
  }
  while (candidates.size() > kCandidatesInRecord) candidates.erase(std::prev(candidates.end()));
  Json& list = record_.at("consumers") = Json::array();
  for (const policy::Consumer& one : consumers.all) {
    const auto is_it = [&](const auto& candidate) { return candidate.second == &one; };
    if (list.items().size() < kConsumersInRecord || std::ranges::any_of(candidates, is_it)) {
      list.push_back(consumer_json(one));
    }
  }
}

std::string Incident::timestamp(Instant now, WallTime wall) const {
  const WallTime steady =
      parse_timestamp(record_["start"].text()).value_or(wall) + (now - began_at_);
  return format_timestamp(std::chrono::abs(wall - steady) <= kRoundingOfTimes ? wall : steady);
}

void Incident::end(Instant now, WallTime wall) {
  record_.at("end") = timestamp(now, wall);
  if (const auto points = trace_.points(); !points.empty()) {
    record_.at("after") = points.back().available;
  }
}

Json Incident::to_json(Instant now) const {
  Json json = record_;
  Json samples = Json::array();
  std::optional<Amount> lowest;
  for (const auto& [time, available] : trace_.points()) {
    samples.push_back(Json::array({whole_seconds(time - began_at_), available}));
    if (time >= began_at_) lowest = std::min(lowest.value_or(available), available);
  }
  json.at("lowest") = lowest;
  json.at("samples") = std::move(samples);
  json.at("writeUptime") = whole_seconds(now.time_since_epoch());
  return json;
}

Json bare_record(store::IncidentName name, WallTime start, const std::string& message, Mode mode) {
  return Json::object(
      {{"id", {}},
       {"start", format_timestamp(start)},
       {"end", {}},
       {"interrupted", false},
       {"condition", name.condition_text()},
       {"signal", {}},
       {"message", message},
       {"threshold", {}},
       {"boundBy", {}},
       {"before", {}},
       {"lowest", {}},
       {"after", {}},
       {"cause", {}},
       {"actions", Json::array()},
       {"notes", Json::array()},
       {"omitted", 0},
       {"consumers", Json::array()},
       {"settings", Json::object({{"version", version()}, {"mode", name_of(mode)}})},
       {"samples", Json::array()}});
}

std::optional<Instant> written_in_this_boot(const Json& record) {
  if (record["boot"].text() != boot_id()) return std::nullopt;
  return Instant(stored_seconds(record["writeUptime"]));
}

bool belongs_in_summary(std::string_view outcome, std::string_view mode) {
  return was_carried_out(outcome) || (outcome == "withheld" && mode == name_of(Mode::Taint));
}

std::optional<ActionBrief> last_action_in(const Json& record) {
  const auto& actions = record["actions"].items();
  const auto last = std::find_if(actions.rbegin(), actions.rend(), [](const Json& action) {
    return belongs_in_summary(action["outcome"].text(), action["mode"].text());
  });
  return last == actions.rend() ? std::nullopt : action_brief_from(*last);
}

}  // namespace barostat::daemon
