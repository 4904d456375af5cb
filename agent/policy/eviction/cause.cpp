#include "agent/policy/eviction/cause.h"

#include <algorithm>
#include <tuple>

#include "agent/policy/eviction/explanation.h"

namespace barostat::policy {
namespace {

constexpr Duration kYouth = 1h;  // while a pod may still be filling its request

void add_to(WorkloadGrowth& workload, const Suspect& one, Resource resource) {
  workload.use += one.use;
  if (one.growth.size == Amount()) return;
  workload.size += one.growth.size;
  workload.score += one.growth.score;
  workload.per_hour += one.growth.per_hour;
  ++workload.growers;
  const auto limit =
      one.pod() && resource == Resource::Memory ? one.pod()->memory_limit : std::nullopt;
  workload.until_limits += limit ? amount_of(*limit) - one.use : Amount(INT64_MAX);
}

// Ties go by name, so that UIDs change nothing.
bool is_likelier(const Suspect& a, const Suspect& b) {
  const auto weight = [](const Suspect& one) {
    return std::tuple(one.workload.score, one.growth.score, one.use);
  };
  if (weight(a) != weight(b)) return weight(a) > weight(b);
  return consumer_name(a.id, a.pod()) < consumer_name(b.id, b.pod());
}

}  // namespace

Amount least_cause_at(Resource resource, Amount threshold) {
  return std::max(threshold / (has_last_resort(resource) ? 2 : 5), Amount(1));
}

std::vector<Suspect> line_up(const History& history, const Measurement& measured, WallTime wall,
                             Look look) {
  const Instant now = measured.now;
  std::map<std::string_view, const RankedPod*> listed;
  for (const RankedPod& ranked : measured.ranking) listed[ranked.pod->host_uid] = &ranked;
  std::vector<Suspect> suspects;
  suspects.reserve(history.tracks.size());
  std::map<std::string, WorkloadGrowth> workloads;
  for (const auto& [id, track] : history.tracks) {
    const auto use = measured.usage.find(id);
    if (id.kind != Kind::Rest && (use == measured.usage.end() || !use->second)) continue;
    if (look == Look::UnderPodsLimit && !id.is_under_pods_limit()) continue;
    const bool in_part = look == Look::UnderPodsLimit && !track.inside.empty();
    const RankedPod* ranked = id.kind == Kind::Pod ? listed[id.name] : nullptr;
    const Pod* pod = ranked ? ranked->pod : nullptr;
    Suspect one{
        .id = id, .ranked = ranked, .use = track.use - (in_part ? use->second->outside : Amount())};
    one.owner = pod ? owner_key_of(*pod) : id.name;
    one.workload_key = pod ? workload_of(*pod) : one.owner;
    // A start that lies far ahead is from before the wall clock stepped back.
    const bool has_just_started =
        pod && pod->started_at > wall - kYouth && pod->started_at < wall + kYouth;
    one.is_new = track.born_at > now - kYouth || has_just_started;
    const auto warned = history.leaked_at.find(one.owner);
    one.warned = warned != history.leaked_at.end() && now - warned->second < kProofOfLeak &&
                 track.born_at < warned->second && !(pod && pod->is_job);
    const Amount allowance = std::max(track.inherited.value_or(Amount()),
                                      ranked && one.is_new ? ranked->request : Amount());
    one.growth = growth_of({in_part ? track.inside : track.spans, one.use, allowance, track.born_at,
                            one.is_new, pod && pod->is_job, id.kind == Kind::Rest},
                           measured.threshold,
                           look == Look::Closely ? Amount() : measured.threshold / 32, now);
    if (one.warned) one.growth.score = one.growth.size * kWeight;
    add_to(workloads[one.workload_key], one, measured.resource);
    if (const auto writers = history.writers.find(id); writers != history.writers.end()) {
      one.ranked = listed[writers->second.pod];
    }
    suspects.push_back(std::move(one));
  }
  const Amount least = least_cause_at(measured.resource, measured.threshold);
  for (Suspect& one : suspects) {
    one.workload = workloads.at(one.workload_key);
    // Nothing that runs needs a leftover, so none of it is usual, however old it is.
    one.is_cause = one.id.kind == Kind::Leftover
                       ? one.use >= least
                       : one.growth.size > Amount() && one.workload.size >= least;
  }
  std::ranges::sort(suspects, is_likelier);
  return suspects;
}

std::string container_to_kill(const Track& track, const Use& use, Amount threshold) {
  std::tuple<Amount, Amount, std::string> top;
  for (const auto& [name, size] : use.containers) {
    const Spans spans = track.containers.contains(name) ? track.containers.at(name) : Spans();
    const Growth growth = growth_of({spans, size}, threshold, threshold / 32, track.seen_at);
    top = std::max(top, {growth.score, size, name});
  }
  return std::get<std::string>(top);
}

}  // namespace barostat::policy
