#include "agent/replay/player.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "agent/base/documents.h"
#include "agent/base/text.h"
#include "agent/replay/consumer_ids.h"
#include "agent/store/rule_state.h"
#include "agent/store/thresholds_file.h"

namespace barostat::replay {
namespace {

// Past the year 5000, and 128 PiB. Sums of such numbers stay within 64 bits.
constexpr double kMostSeconds = 1e11;
constexpr double kLargestAmount = 0x1p57;

Duration seconds_in(const Json& json, std::string_view key) {
  const double seconds = json.is_null() ? 0 : json.number().value_or(-1);
  if (seconds < 0 || seconds > kMostSeconds) {
    throw InputError(fmt::format("{} must be a number of seconds, from 0 to 1e11", key));
  }
  return Duration(std::llround(seconds * 1e6));
}

Amount amount_in(const Json& json, const std::string& name, bool may_be_negative = false) {
  const auto number = json.number();
  if (!number || std::abs(*number) > kLargestAmount || (*number < 0 && !may_be_negative)) {
    throw InputError(
        fmt::format("{} must be a number of base units, from 0 to 2^57", in_quotes(name)));
  }
  return Amount(std::llround(*number));
}

const std::string& id_in(const Json& json, std::string_view key) {
  if (json.is_string() && !json.text().empty()) return json.text();
  throw InputError(fmt::format("{} must be a string that is not empty", key));
}

Signal signal_in(const Json& line) {
  const std::string& name = line["resource"].text();
  const auto resource = parse_resource(name);
  if (!resource) {
    throw InputError("resource: " + in_quotes(name) + " is none of memory, disk, inodes and pids");
  }
  for (const Signal signal : kEvictionSignals) {
    const bool is_named = !line.has("signal") || line["signal"].text() == name_of(signal);
    if (resource_of(signal) == resource && is_named) return signal;
  }
  throw InputError(
      fmt::format("signal: {} is not one of {}", in_quotes(line["signal"].text()), name));
}

FilesystemFault fault_in(const Json& line) {
  if (line["readOnly"] == Json(true)) return FilesystemFault::ReadOnly;
  if (line["shutDown"] == Json(true)) return FilesystemFault::ShutDown;
  return line["noMetadataRoom"] == Json(true) ? FilesystemFault::NoMetadataRoom
                                              : FilesystemFault::None;
}

}  // namespace

Player::Player(Adjust adjust) : adjust_(std::move(adjust)) {
  adjust_(round_.pressure_settings, round_.eviction_settings);
}

Result<std::optional<Verdict>> Player::play(std::string_view line) {
  const auto json = parse_json(line, "");
  if (!json) {
    const std::string& message = json.error().message;
    return Error{message.substr(message.find(' ') + 1) +
                 "; a recording is UTF-8, with one object a line"};
  }
  try {
    auto verdict = take(*json);
    check_counts();
    return verdict;
  } catch (const InputError& error) {
    return Error{error.what()};
  }
}

std::optional<Verdict> Player::take(const Json& line) {
  if (!line.is_object()) throw InputError("the line is not a JSON object");
  if (!has_begun() || line.has("recording")) {
    take_header(line);
  } else if (line.has("time") && (line.has("resource") || line.has("available"))) {
    return take_reading(line);
  } else if (line.has("available") || line.has("usage")) {
    throw InputError("a reading needs a time, a resource and what is available");
  } else if (line.has("pod")) {
    take_pod(line["pod"]);
  } else if (line.has("service")) {
    take_service(line["service"]);
  } else if (line.has("gone")) {
    take_gone(id_in(line["gone"], "gone"));
  } else if (line.has("refused")) {
    take_answer(id_in(line["refused"], "refused"), policy::Answer::Refused);
  } else if (line["migrating"].is_string()) {
    take_answer(line["migrating"].text(), policy::Answer::Migrating);
  } else if (line["failed"].is_string()) {
    take_answer(line["failed"].text(), policy::Answer::Failed);
  } else if (line["calledOff"].is_string()) {
    take_answer(line["calledOff"].text(), policy::Answer::CalledOff);
  } else if (line["missing"].is_string()) {
    take_answer(line["missing"].text(), policy::Answer::Gone);
  } else if (line["settings"].is_object()) {
    take_settings(line["settings"]);
  } else if (line["history"].is_object()) {
    take_history(line["history"]);
  } else if (const auto signal = parse_signal(line["signal"].text()); signal && line.has("state")) {
    round_.restore(*signal, store::read_memory(line["state"]).or_throw());
  }
  return std::nullopt;
}

void Player::take_header(const Json& line) {
  if (has_begun()) throw InputError("a second recording begins here; replay each by itself");
  if (!line.has("recording")) {
    throw InputError(R"(this is not a recording, whose first line is {"recording": 1, ...})");
  }
  if (line["recording"].integer() != kRecordingFormat) {
    throw InputError(fmt::format("the recording is of format {}, and this barostat reads only {}",
                                 in_quotes(line["recording"].text()), kRecordingFormat));
  }
  for (const Resource resource : kResources) {
    const std::string name(name_of(resource));
    if (line["capacity"].has(name)) amount_in(line["capacity"][name], "capacity." + name);
  }
  capacities_ = line["capacity"];
}

void Player::take_pod(const Json& json) {
  Pod pod = pod_from_json(json).or_throw();
  const std::string id = id_in(json["metadata"]["uid"], "a pod's metadata.uid");
  const bool is_new = host_uids_.insert_or_assign(id, pod.host_uid).second;
  if (!is_new) std::erase_if(pods_, [&](const Pod& old) { return old.ref.uid == id; });
  pods_.push_back(std::move(pod));
}

void Player::take_service(const Json& json) {
  untouchable_[id_in(json["name"], "a service's name")] = json["untouchable"] == Json(true);
}

void Player::take_gone(const std::string& id) {
  for (auto& usage : usage_.values) {
    if (usage) usage->erase(consumer_of(id));
  }
  take_answer(id, policy::Answer::Accepted);
  std::erase_if(pods_, [&](const Pod& pod) { return pod.ref.uid == id; });
  host_uids_.erase(id);
  untouchable_.erase(id);
  requests_.erase(id);
}

void Player::take_answer(const std::string& uid, policy::Answer answer) {
  const auto found = requests_.find(uid);
  if (found == requests_.end()) return;
  Request& request = found->second;
  if (!std::exchange(request.answered, true) || leaves_pod_running(answer)) {
    round_.eviction_answered(request.action, answer);
  }
}

void Player::take_settings(const Json& json) {
  policy::PressureSettings pressure;
  for (const auto& [name, thresholds] : json["thresholds"].members()) {
    const auto signal = parse_signal(name);
    if (signal) pressure.thresholds[*signal] = store::restored_thresholds(thresholds);
  }
  if (json.has("transitionSeconds")) {
    pressure.transition_period = seconds_in(json["transitionSeconds"], "transitionSeconds");
  }
  pressure.transition_period_given = json["transitionGiven"] == Json(true);
  round_.pressure_settings = pressure;
  round_.eviction_settings = json.has("eviction")
                                 ? store::read_settings(json["eviction"]).or_throw()
                                 : policy::EvictionSettings();
  adjust_(round_.pressure_settings, round_.eviction_settings);
}

void Player::take_history(const Json& json) {
  store::read_history(json, Instant::max(), round_.histories()).or_throw();
}

void Player::check_counts() const {
  std::size_t most = host_uids_.size() + untouchable_.size();
  for (const Signal signal : kEvictionSignals) {
    most = std::max({most, round_.histories()[signal].tracks.size(), details_[signal].size()});
  }
  if (most <= kMostRecordedConsumers) return;
  throw InputError(fmt::format("there are more than the limit of {} pods, services and folders",
                               kMostRecordedConsumers));
}

policy::ConsumerId Player::consumer_of(const std::string& id) const {
  if (const auto pod = host_uids_.find(id); pod != host_uids_.end()) {
    return {policy::Kind::Pod, pod->second};
  }
  return untouchable_.contains(id) ? service_named(id) : store::consumer_from(id);
}

std::string Player::id_of(const policy::ConsumerId& consumer) const {
  const auto pod = std::ranges::find(pods_, consumer.name, &Pod::host_uid);
  if (consumer.kind == policy::Kind::Service && untouchable_.contains(consumer.name))
    return consumer.name;
  return recorded_id(consumer,
                     consumer.kind == policy::Kind::Pod && pod != pods_.end() ? &*pod : nullptr);
}

void Player::take_usage(const Json& line, Signal signal) {
  const Json& sizes = line["usage"];
  if (!sizes.is_object()) throw InputError("usage must be an object of amounts, by ID");
  if (sizes.members().size() > kMostRecordedConsumers) {
    throw InputError(
        fmt::format("usage has more than the limit of {} IDs", kMostRecordedConsumers));
  }
  auto& details = details_[signal];
  for (const auto& [id, json] : line["details"].members()) {
    details[id] = store::read_details(json).or_throw();
  }
  policy::Usage& usage = usage_[signal].emplace();
  for (const auto& [id, json] : sizes.members()) {
    Reading<policy::Use>& reading = usage[consumer_of(id)];
    if (json.is_null()) continue;
    const auto known = details.find(id);
    policy::Use use = known == details.end() ? policy::Use() : known->second;
    const Amount size = amount_in(json, id, id.empty());
    use.reclaimable = size - use.swapped;
    if (use.by_kubelet == Amount()) use.by_kubelet = size;
    const auto service = untouchable_.find(id);
    if (service != untouchable_.end() && service->second && use.why_untouchable.empty()) {
      use.why_untouchable = "it is untouchable";
    }
    reading = std::move(use);
  }
}

void Player::read_level(const Json& line, Signal signal, Instant now) {
  const std::string resource(name_of(resource_of(signal)));
  const Json& capacity = line.has("capacity") ? line["capacity"] : capacities_.value()[resource];
  if (capacity.is_null()) throw InputError("the first line gives no capacity for " + resource);
  SignalReading& reading = readings_.signals[signal] = {
      .taken_at = now - seconds_in(line["ageSeconds"], "ageSeconds"), .fault = fault_in(line)};
  if (line.has("available") && line["available"].is_null()) return;
  reading.level = Level{amount_in(line["available"], "available"), amount_in(capacity, "capacity"),
                        line.has("unusable") ? amount_in(line["unusable"], "unusable") : Amount()};
  if (!line.has("podsAvailable")) return;
  reading.pods_level = Level{amount_in(line["podsAvailable"], "podsAvailable"),
                             amount_in(line["podsCapacity"], "podsCapacity")};
}

Verdict Player::take_reading(const Json& line) {
  if (line["time"].is_null()) throw InputError("time must be a number of seconds");
  const Instant now(seconds_in(line["time"], "time"));
  if (now < std::exchange(now_, now))
    throw InputError("the time is before that of the last reading");
  const Signal signal = signal_in(line);
  read_level(line, signal, now);
  for (const auto& [uid, request] : requests_) {
    if (uid != line["awaiting"].text()) take_answer(uid, policy::Answer::Accepted);
  }
  const Condition condition = condition_of(signal);
  round_.pressure_state().facts.kubelet_agrees[condition] = line["kubeletAgrees"] == Json(true);
  const Duration thrashing_for = seconds_in(line["thrashingSeconds"], "thrashingSeconds");
  Verdict verdict{.time = line["time"], .wall = WallTime(now.time_since_epoch()), .signal = signal};
  verdict.next =
      round_.read({.readings = readings_,
                   .now = now,
                   .wall = verdict.wall,
                   .allowed = {line["mayEvict"] != Json(false), line["mayKill"] != Json(false)},
                   .thrashing_for = thrashing_for});
  verdict.condition = round_.pressure().conditions[condition];
  if (thrashing_for > 0s && condition == Condition::Memory &&
      verdict.condition.status != ConditionStatus::True) {
    verdict.condition = {ConditionStatus::True, "", "the node is thrashing"};
  }
  decide(line, verdict);
  if (const auto action = round_.follow_up(pods_)) carry_out(*action, "", verdict);

  if (!round_.is_short(signal)) causes_[signal].reset();
  if (const auto& cause = causes_[signal]; cause && cause->kind != policy::Kind::Rest) {
    verdict.cause = id_of(*cause);
  }
  const auto& usage = usage_[signal];
  for (const policy::Leak& leak : round_.take_forecast(signal).leaks) {
    if (leak.is_news) verdict.news.push_back(leak);
    for (const policy::ConsumerId& member : leak.members) {
      if (usage && usage->contains(member)) verdict.leaking.push_back(id_of(member));
    }
  }
  return verdict;
}

// With no usage in the line, the latest stands if the daemon would have measured.
void Player::decide(const Json& line, Verdict& verdict) {
  const Signal signal = verdict.signal;
  auto& usage = usage_[signal];
  if (!line["usage"].is_null()) {
    take_usage(line, signal);
  } else if (usage && line["measured"] != Json(false) && round_.wants_usage(signal)) {
    const auto& tracks = round_.histories()[signal].tracks;
    if (tracks.contains({})) usage->try_emplace({}, policy::Use{tracks.at({}).use});
  } else {
    return;
  }
  policy::Decision decision = round_.decide(signal, pods_, usage.value());
  causes_[signal] = std::move(decision.cause);
  verdict.inaction = std::move(decision.inaction);
  if (decision.action) carry_out(*decision.action, line["outcome"].text(), verdict);
}

// An eviction counts as accepted at the next reading that does not await it.
void Player::carry_out(const policy::Action& action, const std::string& outcome, Verdict& verdict) {
  if (outcome == "called-off") return;
  verdict.deeds.push_back({id_of(action.consumer), action});
  if (action.method == policy::Method::Kill) return round_.killed(action, outcome != "failed");
  round_.eviction_sent(action);
  requests_[action.pod.ref.uid] = {action};
}

}  // namespace barostat::replay
