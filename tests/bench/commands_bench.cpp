#include <random>

#include "agent/base/clock.h"
#include "tests/bench/figures.h"
#include "tests/support/fake_host.h"
#include "tests/support/process.h"
#include "tests/support/recording_text.h"

namespace barostat::testing {
namespace {

constexpr int kClusterNodes = 500;
constexpr int kClusterReplicas = 30;
constexpr double kCommandTargetSeconds = 2;

// A tenth belong to DaemonSets, and a third of the others keep away from their own replicas.
std::string cluster_pod_json(int number) {
  const int app = number / kClusterReplicas;
  const int node = number % kClusterNodes;
  std::string affinity;
  if (app % 10 == 0) {
    affinity = fmt::format(
        R"("nodeAffinity": {{"requiredDuringSchedulingIgnoredDuringExecution":
        {{"nodeSelectorTerms": [{{"matchFields":
        [{{"key": "metadata.name", "operator": "In", "values": ["worker-{}.example.test"]}}]}}]}}}})",
        node);
  } else if (app % 3 == 0) {
    affinity = fmt::format(
        R"("podAntiAffinity": {{"requiredDuringSchedulingIgnoredDuringExecution":
        [{{"topologyKey": "kubernetes.io/hostname",
        "labelSelector": {{"matchLabels": {{"app": "app-{}"}}}}}}]}})",
        app);
  }
  return fmt::format(
      R"({{"kind": "Pod", "metadata": {{"name": "app-{0}-{1}", "namespace": "team-{2}",
      "labels": {{"app": "app-{0}"}}}}, "spec": {{"nodeName": "worker-{3}.example.test",
      "nodeSelector": {{"kubernetes.io/os": "linux"}}, "affinity": {{{4}}},
      "containers": [{{"name": "c", "resources": {{"requests": {{"memory": "64Mi"}}}}}}]}}}})",
      app, number, app % 20, node, affinity);
}

std::string cluster_json(int pods) {
  std::string items;
  for (int node = 0; node < kClusterNodes; ++node) {
    items += fmt::format(
        R"({{"kind": "Node", "metadata": {{"name": "worker-{0}.example.test", "labels":
        {{"kubernetes.io/hostname": "worker-{0}", "kubernetes.io/os": "linux"}}}}}},)",
        node);
  }
  for (int pod = 0; pod < pods; ++pod) items += cluster_pod_json(pod) + ",";
  items.pop_back();
  return R"({"kind": "List", "items": [)" + items + "]}";
}

// `command` ends with the flag that takes the file. A quarter of the pods shows how it scales.
void report_command_time(const std::string& name, const Arguments& command, int pods) {
  const TempDir folder;
  const auto seconds_for = [&](int count) {
    const std::string file = folder.write("cluster.json", cluster_json(count));
    const Instant start = monotonic_now();
    Process process(Arguments{built_path("barostat")} + command + Arguments{file});
    EXPECT_EQ(process.wait(), 0) << process.err();
    return seconds_of(monotonic_now() - start);
  };
  report(fmt::format("{}, {} pods", name, pods / 4), seconds_for(pods / 4), "s");
  report(fmt::format("{}, {} pods", name, pods), seconds_for(pods), "s", kCommandTargetSeconds);
}

TEST(Commands, ExplainOneOfFiveHundredNodes) {
  for (const std::string form : {"table", "json"}) {
    report_command_time(
        "explain --node -o " + form + ", 500 nodes",
        {"explain", "--node", "worker-7.example.test", "--pressure", "memory", "-o", form, "-f"},
        15000);
  }
}

TEST(Commands, ReplayADayOf110Pods) {
  RecordingText day;
  std::map<std::string, std::int64_t> usage;
  for (int at = 0; at < 110; ++at) day.add(FakePod{fmt::format("pod-{:028}", at)});
  std::mt19937 random(1);
  for (int second = 0; second < 86400; ++second) {
    if (second % 30 != 0) {
      day.read(second, 900, {});
      continue;
    }
    for (int at = 0; at < 110; ++at)
      usage[fmt::format("uid-pod-{:028}", at)] = 30 + std::int64_t(random() % 30);
    day.read(second, 900, usage);
  }
  const TempDir folder;
  const std::string file = folder.write("day.jsonl", day.text);
  const Instant start = monotonic_now();
  Process process({built_path("barostat"), "replay", file, "-o", "json"});
  EXPECT_EQ(process.wait(), 0) << process.err();
  report("replay, a reading a second, 110 pods every 30 s", seconds_of(monotonic_now() - start),
         "s", kCommandTargetSeconds);
}

TEST(Commands, RankAFileOfPodsUnderPressure) {
  const FakeHost host;
  host.set_memory_available(mebibytes(10));
  report_command_time("rank --pods", {"rank", "--host-root", host.path(), "--pods"}, 32000);
}

}  // namespace
}  // namespace barostat::testing
