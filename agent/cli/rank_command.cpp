#include <fmt/core.h>

#include <algorithm>

#include "agent/base/clock.h"
#include "agent/base/documents.h"
#include "agent/base/text.h"
#include "agent/cli/command.h"
#include "agent/cli/manifest_files.h"
#include "agent/cli/rank_report.h"
#include "agent/daemon/client_options.h"
#include "agent/daemon/eviction/usage_meter.h"
#include "agent/daemon/sampler.h"
#include "agent/model/manifests.h"
#include "agent/policy/pressure.h"

namespace barostat::cli {
namespace {

using OnMalformed = std::function<void(Error)>;

Resource resource_to_rank(const Invocation& invocation) {
  const std::string name = invocation.value("resource").value_or("memory");
  for (const Resource resource : kResources) {
    if (name == name_of(resource)) return resource;
  }
  throw InputError(fmt::format(
      "--resource: {} is not a resource; write memory, disk, inodes or pids", in_quotes(name)));
}

// A Pod as it is, a workload as the pod that it would make, and null for anything else.
Json pod_in(const Manifest& manifest) {
  if (manifest.kind == "Pod") return manifest.object;
  const Json& spec = manifest.object["spec"];
  Json pod = (spec.has("jobTemplate") ? spec["jobTemplate"]["spec"] : spec)["template"];
  if (!pod["spec"].has("containers")) return {};
  for (const char* key : {"namespace", "name"}) {
    pod.at("metadata").at(key) = manifest.object["metadata"][key];
  }
  return pod;
}

std::vector<Pod> pods_in_file(const ManifestFile& file, const std::string& node,
                              const OnMalformed& on_malformed) {
  const auto& [source, documents] = file;
  std::vector<Pod> pods;
  for (const Manifest& manifest : flatten_manifests(documents, source, "Pod").or_throw()) {
    const Json json = pod_in(manifest);
    if (json.is_null()) continue;
    auto pod = pod_from_json(json);
    if (!pod) {
      on_malformed({fmt::format("{}:{}: {}", printable(source), manifest.object.line(),
                                pod.error().message)});
    } else if (node.empty() || pod->node_name.empty() || pod->node_name == node) {
      pods.push_back(std::move(*pod));
    }
  }
  return pods;
}

// Of a resource's signals, the one that is low, or else the first.
Signal signal_to_rank(Resource resource, const policy::Pressure& pressure) {
  std::vector<Signal> signals;
  std::copy_if(kSignals.begin(), kSignals.end(), std::back_inserter(signals),
               [&](Signal signal) { return resource_of(signal) == resource; });
  const auto low = std::find_if(signals.begin(), signals.end(), [&](Signal signal) {
    return pressure.signals[signal].status == policy::SignalStatus::Low;
  });
  return low == signals.end() ? signals.front() : *low;
}

RankReport rank_now(const config::Settings& settings, const std::vector<Pod>& pods,
                    Resource resource) {
  const bool on_disk = resource == Resource::Disk || resource == Resource::Inodes;
  daemon::Sampler sampler(settings.host, nullptr);
  if (on_disk) sampler.wait_for_first_readings(policy::kReadingLifetime);
  const Readings readings = sampler.sample().readings;
  const auto pressure =
      policy::judge_pressure(settings.pressure, {}, readings, monotonic_now()).pressure;

  const Signal signal = signal_to_rank(resource, pressure);
  probes::WritableLayers layers;
  const policy::Usage usage =
      on_disk
          ? daemon::disk_usage_for(daemon::walk_pod_disks(settings.host, pods, layers), signal)
          : daemon::measure_cgroup_usage(probes::find_pod_cgroups(settings.host), pods, resource);
  return make_rank_report(policy::rank_pods(pods, usage, resource, settings.eviction), signal,
                          pressure.signals[signal]);
}

ExitCode run_rank(const Invocation& invocation) {
  const Resource resource = resource_to_rank(invocation);
  const config::Settings settings = invocation.load_settings();
  require_local_dir(settings);
  std::vector<std::string> malformed;
  const OnMalformed skip = [&](const Error& error) {
    fmt::print(stderr, "barostat: skipped: {}\n", error.message);
    malformed.push_back(error.message);
  };

  std::vector<Pod> pods;
  if (const auto file = invocation.value("pods")) {
    for (const ManifestFile& each : read_manifest_files("--pods", *file)) {
      const std::vector<Pod> more = pods_in_file(each, settings.node_name, skip);
      pods.insert(pods.end(), more.begin(), more.end());
    }
    if (pods.empty() && !malformed.empty()) {
      throw InputError(printable(*file) + ": no pod in it is well formed");
    }
  } else if (auto listed = client::make_client(daemon::client_options(settings))->list_pods(skip)) {
    pods = std::move(*listed);
  } else {
    fmt::print(
        stderr,
        "barostat: cannot list this node's pods: {}\nTo rank pods from a file, use --pods FILE.\n",
        listed.error().message);
    return ExitCode::Unreachable;
  }

  const RankReport report = rank_now(settings, pods, resource);
  fmt::print("{}", invocation.wants_json() ? to_indented_json_text(rank_json(report, malformed))
                                           : format_rank_table(report));
  return malformed.empty() ? ExitCode::Fine : ExitCode::Finding;
}

}  // namespace

Command rank_command() {
  return {
      .name = "rank",
      .summary = "Show the order in which this node's pods would be evicted now, and why",
      .examples =
          "barostat rank\n"
          "barostat rank --resource disk -o json\n"
          "barostat rank --eviction-hard 'memory.available<2Gi'\n"
          "kubectl get pods -A -o json | barostat rank --pods - --node-name edge-1",
      .flags = {{.name = "resource",
                 .value_name = "RESOURCE",
                 .help = "memory (the default), disk, inodes or pids"},
                {.name = "pods",
                 .value_name = "FILE",
                 .help = "Take the pods from kubectl's JSON or YAML, or from manifests, and not "
                         "from the cluster; - is standard input"}},
      .run = run_rank};
}

}  // namespace barostat::cli
