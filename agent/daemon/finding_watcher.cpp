#include "agent/daemon/finding_watcher.h"

#include <algorithm>
#include <thread>

#include "agent/base/clock.h"
#include "agent/model/owner.h"
#include "probes/features.h"

namespace barostat::daemon {
namespace {

constexpr Duration kFindingPeriod = 10s;
// A shortage that comes back sooner, with the same holder, is no news.
constexpr Duration kNewsAgainAfter = 1h;
constexpr Duration kIoSampleLength = 2s;
constexpr Duration kLongestIoSample = 30s;

using Sightings = std::vector<sampling::Sighting>;

}  // namespace

FindingWatcher::FindingWatcher(const Services& services, const config::Settings& settings,
                               const policy::Pressure& pressure, const PodCache& pods)
    : services_(services),
      settings_(settings),
      pressure_(pressure),
      pods_(pods),
      used_(services.registry, "barostat_resource_used_ratio",
            "How much of its limit is used; for io, how much of the time the runtime waits."),
      short_(services.registry, "barostat_resource_short", "1 while there is a finding."),
      holders_(services.registry, "barostat_workload_holding",
               "1 for the holder that a finding names.") {}

// Half of what lies above the threshold, so that no probe can raise MemoryPressure.
sampling::Scene FindingWatcher::scene(bool on_demand) const {
  const policy::SignalVerdict& memory = pressure_.signals[Signal::MemoryAvailable];
  const Amount room =
      memory.level ? memory.level->available - policy::first_threshold_of(memory) : Amount();
  return sampling::scene_of(settings_, Bytes(room.count()) / 2, on_demand);
}

void FindingWatcher::step(Instant now) {
  if (now < due_at_) return;
  due_at_ = Instant::max();
  worker_.submit(
      services_.loop, [this, scene = scene(false)] { return lookout_.look(scene); },
      [this, now](const Sightings& sightings) {
        due_at_ = now + kFindingPeriod;
        take(sightings);
      });
}

void FindingWatcher::answer(std::string_view question, const Reply& reply) {
  if (question == kIoQuestion) return answer_io(reply, std::nullopt);
  const bool wants_census = question == kInotifyQuestion;
  if (!wants_census && question != kFindingsQuestion) return;
  worker_.submit(
      services_.loop,
      [this, scene = scene(true)] {
        Sightings sightings = lookout_.look(scene);
        return std::pair(std::move(sightings), lookout_.inotify_census());
      },
      [this, reply, wants_census](const auto& seen) {
        take(seen.first);
        reply(wants_census ? inotify_report(seen.second, pods_.pods())
                           : findings_report(seen.first, pods_.pods()));
      });
}

void FindingWatcher::answer_io(const Reply& reply, std::optional<IoSample> so_far) {
  worker_.submit(
      services_.loop,
      [host = settings_.host, so_far = std::move(so_far)] {
        std::optional<IoSample> sample = so_far;
        if (probes::find_cgroup_mounts(host.root).unified_dir.empty()) return sample;
        if (!sample) sample = {monotonic_now(), sampling::read_traffic(host)};
        std::this_thread::sleep_for(kIoSampleLength);
        sample->length = monotonic_now() - sample->began_at;
        sample->rise = traffic_between(sample->first, sampling::read_traffic(host));
        return sample;
      },
      [this, reply](const std::optional<IoSample>& taken) {
        using Answer = Reading<sampling::Traffic>;
        if (!taken) return reply(io_report(Answer::unsupported("it needs cgroup v2"), {}, {}));
        if (taken->length < kLongestIoSample && !is_explained(taken->rise, taken->length))
          return answer_io(reply, taken);
        reply(io_report(Answer(taken->rise), taken->length, pods_.pods()));
      });
}

void FindingWatcher::take(const Sightings& sightings) {
  findings_ = findings_in(sightings, pods_.pods());
  publish(sightings);
  tell(sightings, monotonic_now());
}

void FindingWatcher::tell(const Sightings& sightings, Instant now) {
  for (auto& [resource, told] : told_) {
    if (std::ranges::count(findings_, resource, &sampling::Finding::resource) > 0) {
      told.short_at = now;
    } else if (std::exchange(told.stands, false)) {
      const auto& seen =
          std::ranges::find(sightings, resource, &sampling::Sighting::resource)->fullness;
      log(Severity::Info,
          resource + (seen ? " is no longer short" : " is unknown now: " + seen.why()),
          {{"RESOURCE", resource}});
    }
  }
  std::erase_if(told_,
                [&](const auto& one) { return now - one.second.short_at > kNewsAgainAfter; });
  for (const sampling::Finding& finding : findings_) {
    const auto [place, is_new] = told_.try_emplace(finding.resource, Told{.short_at = now});
    Told& told = place->second;
    const bool names_another = !finding.holder.empty() && finding.holder != told.holder;
    const bool is_news = is_new || (names_another && now >= told.pace.not_before());
    if (!std::exchange(told.stands, true) || is_news)
      log(Severity::Warning, finding.message, {{"RESOURCE", finding.resource}});
    if (!is_news) continue;
    told.holder = finding.holder;
    told.pace.delay(now);
    services_.record_event(
        {.warning = true, .reason = "ResourceShort", .message = finding.message});
  }
}

void FindingWatcher::publish(const Sightings& sightings) {
  GaugeSet::Values used;
  GaugeSet::Values is_short;
  for (const auto& [resource, fullness] : sightings) {
    if (!fullness) continue;
    const MetricLabels labels{{"resource", std::string(resource)}};
    used[labels] = fullness->share;
    is_short[labels] = fullness->shortage.empty() ? 0 : 1;
  }
  GaugeSet::Values holders;
  for (const sampling::Finding& finding : findings_) {
    if (!settings_.metrics_workloads || finding.holder.empty()) continue;
    holders[{{"resource", finding.resource},
             {"namespace", finding.pod ? finding.pod->ref.namespace_name : ""},
             {"workload", finding.pod ? workload_name(*finding.pod) : finding.holder}}] = 1;
  }
  used_.replace(used);
  holders_.replace(holders);
  short_.replace(is_short);
}

}  // namespace barostat::daemon
