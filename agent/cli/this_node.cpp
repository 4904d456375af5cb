#include "agent/cli/this_node.h"

#include "agent/base/clock.h"
#include "agent/cluster/client_options.h"
#include "agent/sampling/disk_usage.h"
#include "agent/sampling/usage_meter.h"
#include "agent/store/history_file.h"
#include "agent/store/pod_copy.h"

namespace barostat::cli {
namespace {

policy::Usage survey_disk(const probes::HostLayout& host, Signal signal,
                          const policy::Round& round) {
  probes::SurveyMemory memory = sampling::recall_folders(round.histories());
  probes::WalkProgress progress;
  return sampling::disk_usage_for(
      probes::survey_disks(host, {sampling::survey_step(round.pressure()), true}, memory, progress),
      signal);
}

}  // namespace

std::optional<std::vector<Pod>> known_pods(const config::Settings& settings, bool may_ask_cluster) {
  if (is_real_cluster(settings.client)) {
    if (auto copy = store::read_pod_copy(settings.runtime_dir)) return std::move(*copy);
    if (!may_ask_cluster) return std::nullopt;
  }
  try {
    auto pods =
        client::make_client(cluster::client_options(settings))->list_pods([](const Error&) {});
    return pods ? std::optional(std::move(*pods)) : std::nullopt;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

std::optional<policy::AddressedPod> last_addressed_pod(const config::Settings& settings,
                                                       bool may_ask_cluster) {
  const auto pods = known_pods(settings, may_ask_cluster);
  return pods ? policy::last_addressed(*pods, {}, wall_now()) : std::nullopt;
}

RankReport rank_on_this_node(const config::Settings& settings, const std::vector<Pod>& pods,
                             const Readings& readings, Signal signal) {
  auto histories = store::read_histories(settings.runtime_dir, settings.host.root);
  policy::Round round(histories ? std::move(*histories) : policy::Histories());
  round.pressure_settings = settings.pressure;
  round.eviction_settings = settings.eviction;
  round.read({readings, monotonic_now(), wall_now(), {.kill = is_real_cluster(settings.client)}});
  const policy::Usage usage =
      condition_of(signal) == Condition::Disk
          ? survey_disk(settings.host, signal, round)
          : sampling::CgroupMeter(resource_of(signal))
                .measure(settings.host, sampling::find_consumer_cgroups(settings.host), {},
                         settings.eviction.order);
  return make_rank_report(round, signal, pods, usage,
                          histories ? "it has none of this signal" : histories.error().message);
}

}  // namespace barostat::cli
