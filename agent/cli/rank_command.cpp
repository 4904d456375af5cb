#include <fmt/core.h>

#include "agent/base/clock.h"
#include "agent/base/documents.h"
#include "agent/base/text.h"
#include "agent/cli/command.h"
#include "agent/cli/pods_in_manifests.h"
#include "agent/cli/this_node.h"
#include "agent/cluster/client_options.h"
#include "agent/policy/pressure.h"
#include "agent/sampling/sampler.h"

namespace barostat::cli {
namespace {

client::ApiResult<std::vector<Pod>> list_node_pods(const config::Settings& settings,
                                                   const OnBadItem& skip) {
  const auto client = client::make_client(cluster::client_options(settings));
  auto pods = client->list_pods(skip);
  if (!pods || !pods->empty()) return pods;
  if (const auto node = client->get_node();
      !node && node.error().failure == client::Failure::NotFound) {
    throw InputError(node.error().message + "; check --node-name");
  }
  return pods;
}

RankReport rank_now(const config::Settings& settings, const std::vector<Pod>& pods,
                    Resource resource) {
  sampling::Sampler sampler(settings.host, nullptr);
  if (resource == Resource::Disk || resource == Resource::Inodes) {
    sampler.wait_for_first_readings(policy::kReadingLifetime);
  }
  const Readings readings = sampler.sample(settings.pressure).readings;
  const auto pressure =
      policy::judge_pressure(settings.pressure, {}, readings, monotonic_now()).pressure;
  return rank_on_this_node(settings, pods, readings, policy::telling_signal_of(resource, pressure));
}

Resource chosen_resource(const Invocation& invocation) {
  const std::string name = invocation.value("resource").value_or("memory");
  if (const auto resource = parse_resource(name)) return *resource;
  throw InputError("--resource: " + in_quotes(name) +
                   " is not a resource; write memory, disk, inodes or pids");
}

ExitCode run_rank(const Invocation& invocation) {
  const Resource resource = chosen_resource(invocation);
  const config::Settings settings = invocation.load_settings();
  require_client_files(invocation, settings);
  std::vector<std::string> malformed;
  const OnBadItem skip = [&](const Error& error) {
    fmt::print(stderr, "barostat: skipped: {}\n", printable(error.message));
    malformed.push_back(error.message);
  };

  std::vector<Pod> pods;
  if (const auto file = invocation.value("pods")) {
    std::vector<std::string> notes;
    const auto files = read_manifest_files("--pods", *file, notes);
    pods = pods_in_manifests(files, settings.node_name, skip, notes);
    for (const std::string& note : notes) fmt::print(stderr, "note: {}\n", note);
    if (pods.empty() && !malformed.empty()) {
      throw InputError(printable(*file) + ": no pod in it is well formed");
    }
  } else if (auto listed = list_node_pods(settings, skip)) {
    pods = std::move(*listed);
  } else {
    fmt::print(
        stderr,
        "barostat: cannot list this node's pods: {}\nTo rank pods from a file, use --pods FILE.\n",
        printable(listed.error().message));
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
