#include "agent/daemon/incidents/oom_incidents.h"

#include <fmt/core.h>

#include "agent/base/clock.h"
#include "agent/base/text.h"
#include "agent/daemon/journal.h"
#include "agent/policy/eviction/explanation.h"

namespace barostat::daemon {
namespace {

constexpr auto kOomKill = store::IncidentKind::OomKill;
// The kubelet restarts a container within five minutes, and it may need a while to grow again.
constexpr Duration kLongestGapInLoop = 1h;
constexpr Duration kOomSavePeriod = 5s;
// For all workloads together. It leaves most of the daemon's allowance to the node's own Events.
constexpr int kOomEventBurst = 20;
constexpr Duration kOomEventSpacing = 30s;

std::string loop_key_of(const Json& record) {
  return join({record["workload"].text(), record["container"].text(), record["scope"].text()}, " ");
}

// A pod's workload has one name across a CronJob's Jobs.
std::string workload_in_record(const policy::OomKill& kill) {
  if (!kill.pod) return policy::consumer_name(kill.consumer);
  std::string key = owner_of(*kill.pod) ? workload_of(*kill.pod) : "";
  if (!key.ends_with('-') || !kill.pod->is_job)
    return kill.pod->ref.namespace_name + "/" + workload_name(*kill.pod);
  key.pop_back();
  return key;
}

Json oom_record_of(const policy::OomKill& kill, const std::vector<policy::CurvePoint>& curve,
                   Mode mode) {
  const Pod* pod = kill.pod ? &*kill.pod : nullptr;
  Json samples = Json::array();
  for (const auto& [before_kill, use] : curve)
    samples.push_back(Json::array({-(before_kill / 1s), use}));
  // The kill itself proves this point.
  if (kill.scope == policy::OomScope::Limit && kill.limit)
    samples.push_back(Json::array({0, kill.limit}));
  const bool is_placed = kill.consumer.kind != policy::Kind::Rest;
  Json record = bare_record({.kind = kOomKill}, wall_now() - (monotonic_now() - kill.at),
                            describe_kill(kill, curve), mode);
  record.at("signal") = "memory.use";
  record.at("cause") = is_placed ? Json(policy::consumer_name(kill.consumer, pod)) : Json();
  record.at("samples") = std::move(samples);
  record.append("workload", is_placed ? Json(workload_in_record(kill)) : Json());
  record.append("container", text_or_null(policy::container_name(pod, kill.container)));
  record.append("limit", kill.limit);
  record.append("scope", name_of(kill.scope));
  record.append("count", 0);
  record.append("boot", boot_id());
  record.append("startUptime", kill.at.time_since_epoch() / 1s);
  return record;
}

}  // namespace

OomIncidents::OomIncidents(const Services& services, IncidentRecorder& recorder)
    : services_(services), recorder_(recorder), allowance_(kOomEventBurst, kOomEventSpacing) {
  const auto names = store::list_incidents(services_.state.folder());
  if (!names) return;
  for (const store::IncidentName name : *names) {
    if (name.kind == kOomKill) take_over(name);
  }
}

void OomIncidents::take_over(store::IncidentName name) {
  auto record = store::load_incident(services_.state.folder(), name);
  const auto killed_at = record ? written_in_this_boot(*record) : std::nullopt;
  if (!killed_at) return;
  const std::string key = loop_key_of(*record);
  Loop& loop = loops_[key] = {name.number, std::move(*record), *killed_at};
  loop.telling.delay(*killed_at);
}

void OomIncidents::add(const policy::OomKill& kill, const std::vector<policy::CurvePoint>& curve,
                       Mode mode) {
  Json first = oom_record_of(kill, curve, mode);
  const auto [place, is_new] = loops_.try_emplace(loop_key_of(first));
  Loop& loop = place->second;
  loop.untold = {
      .warning = true, .reason = "OOMKilled", .message = printable(first["message"].text())};
  if (kill.pod)
    std::tie(loop.untold->pod, loop.untold->owner) = std::pair(kill.pod->ref, owner_of(*kill.pod));
  if (is_new) {
    loop.record = std::move(first);
    loop.number = recorder_.enter(loop.record);
  }
  Json& record = loop.record;
  const Duration since_start =
      kill.at.time_since_epoch() - std::chrono::seconds(std::clamp<std::int64_t>(
                                       record["startUptime"].integer().value_or(0), 0, INT32_MAX));
  const WallTime start = parse_timestamp(record["start"].text()).value_or(wall_now());
  record.at("end") = format_timestamp(start + std::max<Duration>(since_start, 0s));
  record.at("writeUptime") = kill.at.time_since_epoch() / 1s;
  record.at("count") = Amount(record["count"].integer().value_or(0)) + Amount(kill.count);
  loop.killed_at = kill.at;
  loop.unsaved = true;
}

void OomIncidents::step(Instant now) {
  for (auto& [key, loop] : loops_) {
    if (loop.untold && now >= loop.telling.not_before()) tell(loop, now);
  }
  if (now >= next_save_at_) save();
  std::erase_if(loops_,
                [&](const auto& one) { return now - one.second.killed_at > kLongestGapInLoop; });
  // Bare pods that each have a name of their own must not fill the memory.
  while (loops_.size() > store::quota_of(kOomKill).records) {
    save();
    loops_.erase(
        std::ranges::min_element(loops_, {}, [](const auto& one) { return one.second.number; }));
  }
}

void OomIncidents::tell(Loop& loop, Instant now) {
  if (now < allowance_.not_before()) return;
  allowance_.spend(now);
  loop.telling.delay(now);
  client::Event event = std::exchange(loop.untold, std::nullopt).value();
  const Json& record = loop.record;
  if (record["count"].integer() > 1) {
    event.message += fmt::format(". That makes {} kills since {}", record["count"].text(),
                                 record["start"].text());
  }
  LogFields fields{{"OUTCOME", "oom-killed"}, {"SCOPE", record["scope"].text()}};
  if (event.pod) fields.emplace_back("POD", full_name(*event.pod));
  log(Severity::Warning, event.message, fields);
  services_.record_event(std::move(event));
}

void OomIncidents::save() {
  for (auto& [key, loop] : loops_) {
    if (!std::exchange(loop.unsaved, false)) continue;
    recorder_.save({.number = loop.number, .kind = kOomKill}, loop.record);
    next_save_at_ = monotonic_now() + kOomSavePeriod;
  }
}

}  // namespace barostat::daemon
