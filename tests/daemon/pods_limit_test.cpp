// With memory or PIDs reserved, pods meet the limit of their own cgroup while the node has room.
#include <fmt/core.h>

#include "agent/base/text.h"
#include "tests/daemon/local_eviction.h"
#include "tests/support/doctor_report.h"

namespace barostat::testing {
namespace {

// Of the node's 8Gi, the pods may have 4000Mi. Their threshold is 200Mi, and its floor 100Mi.
class PodsLimit : public LocalEviction {
 protected:
  static constexpr const char* kKubepods = "sys/fs/cgroup/kubepods/";

  PodsLimit() {
    host_.set_memory_available(gibibytes(3));
    write_to_kubepods("memory.max", fmt::format("{}\n", mebibytes(4000).count()));
    leave_to_pods(mebibytes(700));
  }
  void write_to_kubepods(const std::string& file, const std::string& text) const {
    host_.write(kKubepods + file, text);
  }
  // The rest of the limit is page cache.
  void leave_to_pods(Bytes left, Bytes shared = {}) const {
    const Bytes held = mebibytes(4000) - left;
    write_to_kubepods("memory.current", fmt::format("{}\n", mebibytes(4000).count()));
    write_to_kubepods(
        "memory.stat",
        fmt::format("anon {}\nshmem {}\ninactive_anon {}\nactive_anon 0\nactive_file {}\n",
                    (held - shared).count(), shared.count(), held.count(), left.count()));
  }
  [[nodiscard]] std::string said_by(const Arguments& command) const {
    const Outcome outcome =
        run_barostat(command + Arguments{"--runtime-dir", daemon_->runtime_dir()});
    std::vector<std::string> words;
    for (const std::string_view word : split_words(outcome.out)) words.emplace_back(word);
    return join(words, " ");
  }
};

TEST_F(PodsLimit, TheLesserOfTheTwoIsAvailableAndPageCacheAtTheLimitIsNoPressure) {
  Json memory = checked("memory.available");
  EXPECT_EQ(memory["state"].text(), "ok");
  EXPECT_EQ(memory["available"], Json(mebibytes(700)));
  EXPECT_EQ(memory["boundBy"].text(), "pods");
  EXPECT_EQ(memory["node"]["available"], Json(gibibytes(3)));

  host_.set_memory_available(mebibytes(600));
  memory = checked("memory.available");
  EXPECT_EQ(memory["available"], Json(mebibytes(600)));
  EXPECT_EQ(memory["boundBy"].text(), "node");

  host_.set_memory_available(gibibytes(3));
  for (const char* none : {"max\n", "8589934592\n"}) {
    write_to_kubepods("memory.max", none);
    EXPECT_EQ(checked("memory.available")["available"], Json(gibibytes(3))) << none;
  }
}

TEST_F(PodsLimit, TheNodeUnderItsOwnThresholdIsPressureThoughThePodsHaveLess) {
  leave_to_pods(mebibytes(250));
  host_.set_memory_available(mebibytes(400));
  const Outcome check = run_barostat({"check", "--host-root", host_.path()});
  EXPECT_NE(check.out.find("memory.available is 400Mi on the whole node, under"), std::string::npos)
      << check.out;
}

TEST_F(PodsLimit, IsReadOnBothCgroupVersionsWithBothDriversAndBelowACgroupRoot) {
  host_.write("var/lib/kubelet/config.yaml",
              "kind: KubeletConfiguration\ncgroupRoot: /edge\nevictionHard: {}\n");
  for (const std::string tree : {"kubepods", "kubepods.slice", "edge.slice/edge-kubepods.slice"}) {
    for (const bool v1 : {false, true}) {
      SCOPED_TRACE(fmt::format("{}, v1: {}", tree, v1));
      host_.remove("sys/fs/cgroup");
      if (!v1) host_.write("sys/fs/cgroup/cgroup.controllers", "memory pids\n");
      const std::string memory = fmt::format("sys/fs/cgroup/{}{}/", v1 ? "memory/" : "", tree);
      const std::string pids = fmt::format("sys/fs/cgroup/{}{}/", v1 ? "pids/" : "", tree);
      host_.write(memory + (v1 ? "memory.limit_in_bytes" : "memory.max"), "4000000000\n");
      host_.write(memory + "memory.stat",
                  v1 ? "rss 0\ninactive_anon 0\ntotal_rss 3000000000\ntotal_inactive_anon "
                       "3000000000\ntotal_active_anon 900000000\ntotal_unevictable 50000000\n"
                     : "anon 3000000000\ninactive_anon 3000000000\nactive_anon "
                       "900000000\nunevictable 50000000\n");
      host_.write(pids + "pids.max", "2000\n");
      host_.write(pids + "pids.current", "1950\n");
      EXPECT_EQ(checked("memory.available")["available"], Json(50'000'000));
      EXPECT_EQ(checked("pid.available")["available"], Json(50));
      EXPECT_EQ(checked("pid.available")["state"].text(), "low");
    }
  }
}

TEST_F(PodsLimit, OneThatCannotBeReadLeavesTheNodesAndDoctorSaysWhy) {
  EXPECT_TRUE(DoctorReport(host_, {}).says("and the pods' limit of 3.9Gi"));
  write_to_kubepods("memory.stat", "anon 41");
  EXPECT_EQ(checked("memory.available")["available"], Json(gibibytes(3)));
  const DoctorReport doctor(host_, {});
  EXPECT_TRUE(doctor.says("problem memory.available: the pods' limit is not known")) << doctor.text;
}

TEST_F(PodsLimit, ALeakGoesAndNotForTheServiceThatGrewMoreAndEveryReportSaysWhichLimit) {
  const std::string service = "sys/fs/cgroup/system.slice/backup.service/memory.stat";
  host_.write(service, "anon 1000000\n");
  start();
  EXPECT_TRUE(holds_for([&] { return !tainted(); }, 2s));
  host_.write(service, "anon 2000000000\n");
  host_.set_memory_available(gibibytes(1));
  const GrowingPod growing(host_, leak_, mebibytes(600));
  leave_to_pods(mebibytes(150));
  expect_only_victim(leak_);
  EXPECT_TRUE(eventually([&] { return tainted(); }));

  const std::string words = "memory.available is 150Mi within the pods' limit of 3.9Gi";
  EXPECT_TRUE(daemon_->logged("MemoryPressure is True: " + words));
  EXPECT_TRUE(daemon_->logged("of grace: " + words));
  for (const Arguments& command :
       {Arguments{"top"}, {"status"}, {"incidents", "1"}, {"replay", "--incident", "1"}}) {
    EXPECT_TRUE(eventually([&] { return said_by(command).find(words) != std::string::npos; }))
        << said_by(command);
  }
  EXPECT_TRUE(eventually([&] {
    return said_by({"replay", "--incident", "1"}).find("would evict pod default/leak") !=
           std::string::npos;
  }));
  EXPECT_EQ(daemon_->metric(R"(barostat_signal_available_bytes{signal="memory.available"})"),
            mebibytes(150).count());
  EXPECT_EQ(daemon_->metric(
                R"(barostat_signal_limit_available_bytes{limit="node",signal="memory.available"})"),
            gibibytes(1).count());
  EXPECT_EQ(
      daemon_->metric(
          R"(barostat_signal_bound_by{condition="MemoryPressure",limit="pods",signal="memory.available"})"),
      1);
}

TEST_F(PodsLimit, AThreadLeakGoesAndAPodAtItsOwnLimitIsNoPressure) {
  // A tenth of the node's PIDs is more than all of this limit.
  write_to_kubepods("pids.max", "2000\n");
  write_to_kubepods("pids.current", "600\n");
  write_to_kubepods("besteffort/poduid-idle/pids.max", "10\n");
  start();
  EXPECT_TRUE(holds_for([&] { return !tainted(); }, 2s));
  const GrowingPod growing([&](int step) { leak_.set_threads(host_, 1200 + step * 5); });
  write_to_kubepods("pids.current", "1850\n");
  expect_only_victim(leak_);
  EXPECT_TRUE(
      daemon_->logged("PIDPressure is True: pid.available is 150 within the pods' limit of 2000"));
}

TEST_F(PodsLimit, ALeakIsWarnedOfByTheRoomUnderIt) {
  leave_to_pods(mebibytes(500));
  if (!start_with_history({}, [](int minute) {
        return PastMinute{mebibytes(100 + minute), mebibytes(3600 - minute)};
      })) {
    return;
  }
  EXPECT_TRUE(
      logs("reaches its threshold of memory.available within the pods' limit of 3.9Gi in "));
}

TEST_F(PodsLimit, WhatAnEvictedPodLeavesInSharedMemoryCostsNobodyElse) {
  start({"--eviction-hard", "memory.available<200Mi", "--threshold-trial-period", "0s"});
  {
    const GrowingPod growing([&](int step) {
      leak_.set_memory(host_, mebibytes(100), {}, mebibytes(550 + step));
      leave_to_pods(mebibytes(150), mebibytes(550 + step));
    });
    expect_only_victim(leak_);
  }
  leak_.end(host_);
  EXPECT_TRUE(logs("because the files that ended pods have left in /dev/shm"));
  EXPECT_TRUE(holds_for([&] { return tainted() && !evicted(idle_); }, kPastADip));
  EXPECT_GE(use_of("(left by ended pods)").integer(), mebibytes(550).count());

  leave_to_pods(mebibytes(700));
  EXPECT_TRUE(eventually([&] { return !tainted(); }));
  EXPECT_TRUE(use_of("(left by ended pods)").is_null());
}

}  // namespace
}  // namespace barostat::testing
