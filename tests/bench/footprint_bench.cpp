#include <csignal>
#include <map>
#include <random>
#include <thread>

#include "agent/base/clock.h"
#include "agent/base/documents.h"
#include "agent/base/files.h"
#include "agent/base/text.h"
#include "agent/store/history_file.h"
#include "tests/bench/figures.h"
#include "tests/bench/process_figures.h"
#include "tests/support/control_plane.h"
#include "tests/support/fake_pods.h"
#include "tests/support/mounts.h"
#include "tests/support/own_cgroups.h"
#include "tests/support/running_daemon.h"
#include "tests/support/shifted_clock.h"
#include "tests/support/wait.h"

namespace barostat::testing {
namespace {

constexpr const char* kBenchPods = "/api/v1/namespaces/default/pods";

// A pod as a Helm chart makes it: about 10 KiB once the API server has added its part.
std::string realistic_pod(const std::string& name, const std::string& node) {
  std::string env;
  for (int at = 0; at < 20; ++at) {
    env += fmt::format(
        "{{name: SERVICE_SETTING_{0}, value: 'http://backend-{0}.example.test:8080/'}},", at);
  }
  const std::string container = fmt::format(
      R"(image: "example.test/team/app:1.2.3", env: [{}], ports: [{{containerPort: 8080}}],
         resources: {{requests: {{cpu: 10m, memory: 32Mi}}, limits: {{memory: 128Mi}}}},
         readinessProbe: {{httpGet: {{path: /ready, port: 8080}}}},
         volumeMounts: [{{name: scratch, mountPath: /tmp}}])",
      env);
  return fmt::format(
      R"({{metadata: {{name: {0}, labels: {{app: bench, version: v1, tier: backend}},
                      annotations: {{checksum/config: {3}}}}},
          spec: {{nodeName: {1}, volumes: [{{name: scratch, emptyDir: {{}}}}],
                  containers: [{{name: app, {2}}}, {{name: sidecar, {2}}}]}}}})",
      name, node, container, std::string(64, 'a'));
}

// Every consumer's use changes by up to a tenth at every measurement, so no span can be left out.
policy::History restless_history(const std::vector<policy::ConsumerId>& consumers, Instant end) {
  std::mt19937 random(1);
  policy::History history;
  policy::Usage usage;
  for (Instant now = end - 48h; now <= end; now += now < end - 3h ? 5min : 30s) {
    for (const policy::ConsumerId& id : consumers) {
      usage[id] =
          policy::Use{amount_of(mebibytes(4) - kibibytes(4) * std::int64_t(random() % 100))};
    }
    record_usage(history, {Resource::Memory,
                           usage,
                           {},
                           {amount_of(mebibytes(450)), amount_of(gibibytes(8))},
                           amount_of(mebibytes(500)),
                           now});
  }
  return history;
}

class Footprint : public ClusterTest {
 protected:
  // `prepare` is given each pod's UID.
  void start(int pods, const Arguments& flags,
             const std::function<void(const std::string&)>& prepare = {},
             const Arguments& wrapper = {}) {
    cluster().add_node(node, "v1.34.3");
    ASSERT_EQ(
        run_barostat({"setup", "--taint-keys", "own", "--kubeconfig", cluster().admin_kubeconfig()})
            .status,
        0);
    for (int at = 0; at < pods; ++at) {
      const Json pod =
          cluster().must("POST", kBenchPods, realistic_pod(fmt::format("pod-{}", at), node));
      if (prepare) prepare(pod["metadata"]["uid"].text());
    }
    report("one pod's JSON",
           static_cast<double>(to_json_text(cluster().get(pod_path(0))).size()) / 1024, "KiB");
    daemon.emplace(
        host,
        Arguments{"--kubeconfig", cluster().node_kubeconfig(node), "--emergency-kill=false"} +
            flags,
        Arguments{}, wrapper);
    ASSERT_TRUE(eventually([&] {
      return daemon->metric("barostat_pods") == pods &&
             daemon->metric("barostat_taints_permitted") == 1;
    }));
  }

  // This machine's own /proc and disk, since reading them is most of what an idle daemon does.
  [[nodiscard]] Arguments on_real_readings() const {
    return {"--host-root",
            "/",
            "--eviction-hard",
            "nodefs.available<1%,nodefs.inodesFree<1%,imagefs.available<1%,imagefs.inodesFree<1%",
            "--cni-conf-dir",
            host.path("etc/cni/net.d"),
            "--cni-bin-dir",
            host.path("opt/cni/bin")};
  }

  static std::string pod_path(int number) { return fmt::format("{}/pod-{}", kBenchPods, number); }
  ProcessFigures figures() { return ProcessFigures(daemon->process().pid()); }
  double resident_mib() { return figures().field("smaps_rollup", "Rss") / 1024; }
  double private_mib() { return figures().field("smaps_rollup", "Anonymous") / 1024; }

  double cpu_percent_during(const std::function<void()>& work) {
    const double before = figures().cpu_seconds();
    const Instant begun = monotonic_now();
    work();
    return 100 * (figures().cpu_seconds() - before) / seconds_of(monotonic_now() - begun);
  }
  // Within its request, so that it is measured and ranked, but never evicted.
  void add_fixture_cgroup(const std::string& uid) const {
    const FakePod pod{.qos = Qos::Burstable, .uid = uid};
    pod.set_memory(host, mebibytes(4));
    pod.set_threads(host, 10);
  }

  void report_rest() {
    ASSERT_TRUE(eventually(
        [&] { return daemon->metric(R"(barostat_disk_walks_total{outcome="done"})") >= 1; },
        10min));
    const std::size_t at_rest = audit_length();
    const double written_before = figures().field("io", "write_bytes");
    report("CPU over two minutes, a scrape every 15 s", cpu_percent_during([&] {
             for (int scrape = 0; scrape < 8; ++scrape) {
               std::this_thread::sleep_for(15s);
               ASSERT_NE(daemon->scrape(), "");
             }
           }),
           "%", 0.1);
    report("resident", resident_mib(), "MiB", 18);
    report("private (anonymous)", private_mib(), "MiB", 6);
    report("threads", figures().count_in("task"), "");
    report("written to disk at rest", figures().field("io", "write_bytes") - written_before, "B",
           0);
    report("kinds of request at rest", static_cast<double>(requests_since(at_rest).size()), "", 0);
  }

  static std::size_t audit_length() { return audit_log().size(); }
  static std::string audit_log() {
    return read_file(cluster().path("audit.jsonl"), gibibytes(1)).or_throw();
  }
  // The daemon's requests that the API server has logged since `offset`, counted by kind.
  [[nodiscard]] std::map<std::string, int> requests_since(std::size_t offset) const {
    std::map<std::string, int> counts;
    const std::string log = audit_log();
    for (const auto line : split(std::string_view(log).substr(offset), '\n')) {
      if (line.find("\"username\":\"system:node:" + node + '"') == std::string_view::npos) continue;
      const Json entry = parse_json(line, "audit").or_throw();
      if (entry["verb"].text() == "watch" && entry["stage"].text() != "ResponseStarted") continue;
      const bool dry = entry["requestURI"].text().find("dryRun") != std::string::npos;
      ++counts[fmt::format("{} {}{}", entry["verb"].text(), entry["objectRef"]["resource"].text(),
                           dry ? " (dry run)" : "")];
    }
    return counts;
  }
  void report_requests(const std::string& when, std::size_t offset) const {
    for (const auto& [kind, count] : requests_since(offset)) {
      report(fmt::format("{}: {}", when, kind), count, "");
    }
  }

  FakeHost host;
  std::string node = unique_name("edge");
  std::optional<RunningDaemon> daemon;
};

TEST_F(Footprint, AtRestWith110Pods) {
  const std::size_t before_start = audit_length();
  start(
      110, on_real_readings(), [&](const std::string& uid) { add_fixture_cgroup(uid); },
      with_covers({host.path("sys/fs/cgroup"), "/sys/fs/cgroup"}));
  std::this_thread::sleep_for(15s);
  report_requests("first start", before_start);
  report_rest();

  cluster().stop("apiserver");
  const std::size_t before_reconnect = audit_length();
  cluster().start("apiserver");
  ASSERT_TRUE(eventually(
      [&] {
        const auto seen = requests_since(before_reconnect);
        return seen.contains("watch nodes") && seen.contains("watch pods");
      },
      2min));
  std::this_thread::sleep_for(10s);
  report_requests("reconnect", before_reconnect);
}

// With the runtime folder in memory, as under the unit, so that the history is saved at rest too.
TEST_F(Footprint, AtRestOnRealCgroups) {
  OwnCgroups cgroups;
  if (!cgroups || !enter_private_mounts()) return;
  const auto runtime = ScopedMount::tmpfs(host.path("run"), "size=16m");
  for (int at = 0; at < 20; ++at) cgroups.start_in(fmt::format("system.slice/unit-{}.service", at));
  start(
      110, on_real_readings() + Arguments{"--runtime-dir", host.path("run")},
      [&](const std::string& uid) {
        for (const char* container : {"app", "sidecar"}) {
          cgroups.start_in(fmt::format("kubepods/burstable/pod{}/{}", uid, container));
        }
        const std::string limit = fmt::format(R"(cd /sys/fs/cgroup; file=memory.max
          if [ -d memory ]; then cd memory; file=memory.limit_in_bytes; fi
          cd kubepods/burstable/pod{} && echo 512M >$file && echo 256M | tee */$file)",
                                              uid);
        ASSERT_EQ(run_program(cgroups.confine() + Arguments{"sh", "-c", limit}).status, 0);
      },
      cgroups.confine());
  // As the kubelet does where a little is reserved, so that the pods' limits are read too.
  const char* reserve = R"(cd /sys/fs/cgroup
    bytes=$(awk '/^MemTotal/ {printf "%.0f", ($2 - 262144) * 1024}' /proc/meminfo)
    pids=$(($(sort -n /proc/sys/kernel/pid_max /proc/sys/kernel/threads-max | head -n 1) - 1000))
    if [ -d memory ]; then echo $bytes >memory/kubepods/memory.limit_in_bytes && echo $pids >pids/kubepods/pids.max
    else echo $bytes >kubepods/memory.max && echo $pids >kubepods/pids.max; fi)";
  ASSERT_EQ(run_program(cgroups.confine() + Arguments{"sh", "-c", reserve}).status, 0);
  std::this_thread::sleep_for(15s);
  report_rest();
  daemon.reset();
}

TEST_F(Footprint, UnderPressureWith1100Pods) {
  host.set_memory_available(mebibytes(450));
  start(1100, {"--eviction-hard", "memory.available<500Mi"},
        [&](const std::string& uid) { add_fixture_cgroup(uid); });
  for (const int mib : {400, 100}) {
    report(fmt::format("CPU with {} to {} MiB available, of a threshold of 500", mib, mib + 50),
           cpu_percent_during([&] {
             for (int change = 0; change < 200; ++change) {
               host.set_memory_available(mebibytes(mib + change % 2 * 50));
               std::this_thread::sleep_for(100ms);
             }
           }),
           "%", 10);
  }
  report("peak resident", figures().field("status", "VmHWM") / 1024, "MiB", 28);
}

TEST_F(Footprint, WithTwoDaysOfHistory) {
  std::vector<policy::ConsumerId> consumers;
  for (int at = 0; at < 300; ++at) {
    const std::string unit = fmt::format("/system.slice/unit-{}.service", at);
    consumers.push_back({policy::Kind::Service, unit});
    host.write("sys/fs/cgroup" + unit + "/memory.current", "4194304\n");
    host.write("sys/fs/cgroup" + unit + "/memory.stat", "anon 4194304\n");
    host.write("sys/fs/cgroup" + unit + "/pids.current", "10\n");
  }
  const auto prepare = [&](const std::string& uid) {
    add_fixture_cgroup(uid);
    host.write("var/lib/kubelet/pods/" + uid + "/etc-hosts", "");
    consumers.push_back({policy::Kind::Pod, uid});
  };
  start(1100,
        {"--eviction-hard",
         "memory.available<500Mi,nodefs.available<1%,nodefs.inodesFree<1%,"
         "imagefs.available<1%,imagefs.inodesFree<1%"},
        prepare, with_clock_ahead(72h));
  daemon->process().signal(SIGSTOP);
  policy::Histories histories;
  const policy::History of_all = restless_history(consumers, monotonic_now() + 72h);
  consumers.erase(consumers.begin(), consumers.begin() + 300);
  const policy::History of_pods = restless_history(consumers, monotonic_now() + 72h);
  for (const Signal signal : kEvictionSignals) {
    histories[signal] = condition_of(signal) == Condition::Disk ? of_pods : of_all;
  }
  store::write_histories(daemon->runtime_dir(), host.path(), histories).or_throw();
  daemon->restart(SIGKILL);
  ASSERT_FALSE(daemon->logged("ignoring"));
  std::this_thread::sleep_for(10s);
  report("peak resident at rest", figures().field("status", "VmHWM") / 1024, "MiB", 28);
  report("CPU under the threshold", cpu_percent_during([&] {
           for (int change = 0; change < 300; ++change) {
             host.set_memory_available(mebibytes(400 + change % 2 * 50));
             std::this_thread::sleep_for(100ms);
           }
         }),
         "%", 10);
  ASSERT_TRUE(path_exists(daemon->runtime_dir() + "/recordings/1.jsonl"));
  report("peak resident, with a recording", figures().field("status", "VmHWM") / 1024, "MiB", 28);
}

TEST_F(Footprint, With1100Pods) {
  start(
      1100, on_real_readings(), [&](const std::string& uid) { add_fixture_cgroup(uid); },
      with_covers({host.path("sys/fs/cgroup"), "/sys/fs/cgroup"}));
  std::this_thread::sleep_for(5s);
  report("peak resident", figures().field("status", "VmHWM") / 1024, "MiB", 28);
}

TEST_F(Footprint, StaysFlatThroughChurn) {
  start(110,
        {"--taint-keys", "own", "--eviction-hard", "memory.available<500Mi",
         "--eviction-pressure-transition-period", "1ms"},
        [&](const std::string& uid) { add_fixture_cgroup(uid); });
  const auto churn = [&](int first_cycle, int last_cycle) {
    for (int cycle = first_cycle; cycle < last_cycle; ++cycle) {
      for (const bool low : {true, false}) {
        host.set_memory_available(mebibytes(low ? 100 : 501));
        for (int change = 0; change < 5; ++change) {
          cluster().must(
              "PATCH", pod_path((cycle * 5 + change) % 110),
              fmt::format("metadata: {{annotations: {{barostat/protect: '{}', cycle: '{}'}}}}", low,
                          cycle));
        }
        ASSERT_TRUE(eventually([&] { return cluster().taints(node).empty() != low; }));
      }
    }
  };
  ASSERT_NO_FATAL_FAILURE(churn(0, 100));
  const double memory = private_mib();
  const double threads = figures().count_in("task");
  const double descriptors = figures().count_in("fd");
  ASSERT_NO_FATAL_FAILURE(churn(100, 1100));
  report("growth over 10,000 pod changes and 1,000 cycles: memory", private_mib() - memory, "MiB",
         0.5);
  report("threads", figures().count_in("task") - threads, "", 0);
  report("file descriptors", figures().count_in("fd") - descriptors, "", 0);
}

}  // namespace
}  // namespace barostat::testing
