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
                          const policy::SignalVerdict& verdict,
                          const Result<policy::Histories>& histories) {
  policy::Pressure pressure;
  pressure.signals[signal] = verdict;
  probes::SurveyMemory memory =
      histories ? sampling::recall_folders(*histories) : probes::SurveyMemory();
  probes::WalkProgress progress;
  return sampling::disk_usage_for(
      probes::survey_disks(host, {sampling::survey_step(pressure), true}, memory, progress),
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
                             Signal signal, const policy::SignalVerdict& verdict) {
  auto histories = store::read_histories(settings.runtime_dir, settings.host.root);
  const policy::Usage usage =
      condition_of(signal) == Condition::Disk
          ? survey_disk(settings.host, signal, verdict, histories)
          : sampling::CgroupMeter(resource_of(signal))
                .measure(settings.host, sampling::find_consumer_cgroups(settings.host), {},
                         settings.eviction.order);
  return make_rank_report(
      pods, usage, signal, verdict, settings,
      histories ? Result<policy::History>(std::move((*histories)[signal])) : histories.error());
}

}  // namespace barostat::cli
