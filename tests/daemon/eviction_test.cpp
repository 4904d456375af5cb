#include <gtest/gtest.h>

#include <csignal>

#include "agent/base/documents.h"
#include "agent/base/files.h"
#include "tests/daemon/local_eviction.h"
#include "tests/support/mounts.h"
#include "tests/support/running_daemon.h"
#include "tests/support/wait.h"

namespace barostat::testing {
namespace {

TEST_F(LocalEviction, EvictsTheLeakAndExplainsIt) {
  start();
  const std::string series =
      R"(barostat_evictions_total{method="evict",qos="Burstable",resource="memory"})";
  EXPECT_EQ(daemon_->metric(series), 0);
  leak(leak_);
  ASSERT_TRUE(logs("evicted pod default/leak with 30s of grace: memory.available is 300Mi"));
  EXPECT_TRUE(daemon_->logged("beyond its usual 100Mi, and still grows"));
  EXPECT_TRUE(daemon_->logged("Top of the ranking: default/idle (BestEffort"));
  EXPECT_EQ(daemon_->metric(series), 1);
  for (const char* name : {"/leak", "\"leak", "default"}) {
    EXPECT_EQ(daemon_->scrape().find(name), std::string::npos) << name;
  }
  EXPECT_EQ(daemon_->status()["decisions"].items().at(0)["pod"].text(), "default/leak");
  EXPECT_TRUE(eventually(
      [&] { return local_.read("events.jsonl").find("\"Evicted\"") != std::string::npos; }));
  EXPECT_TRUE(evicted(leak_));
  EXPECT_TRUE(holds_for([&] { return !evicted(idle_); }, 2s));
}

TEST_F(LocalEviction, SeesTheGrowthOfAPodThatStartedSinceTheLastMeasurement) {
  start();
  const FakePod late{"late", Qos::Burstable};
  add(late, mebibytes(500));
  leak(late);
  EXPECT_TRUE(eventually([&] { return evicted(late); }));
  EXPECT_FALSE(evicted(idle_) || evicted(leak_));
}

TEST_F(LocalEviction, APodThatOnlyReplacesAnotherIsNotBlamedForTheHost) {
  host_.set_memory_available(mebibytes(600));
  start();
  const FakePod successor{"successor"};
  // So that one look sees all three changes.
  daemon_->process().signal(SIGSTOP);
  idle_.end(host_);
  add(successor, mebibytes(900));
  host_.set_memory_available(mebibytes(300));
  daemon_->process().signal(SIGCONT);
  ASSERT_TRUE(eventually([&] { return daemon_->metric("barostat_pods") == 3; }));
  ASSERT_TRUE(logs("evicting nothing because the growth is outside pods"));
  EXPECT_TRUE(holds_for([&] { return !evicted(successor); }, 2s));
}

TEST_F(LocalEviction, SeesTheGrowthOfAPodBeforeItIsListed) {
  const FakePod late{"late", Qos::Burstable};
  late.set_memory(host_, mebibytes(100));
  start();
  leak(late);
  ASSERT_TRUE(logs("evicting nothing because"));
  local_.write("pods/late.json", to_json_text(late.manifest("edge")));
  EXPECT_TRUE(eventually([&] { return evicted(late); }));
  EXPECT_FALSE(evicted(idle_) || evicted(leak_));
}

TEST_F(LocalEviction, AVictimThatHasLeftTheListIsWaitedForWhileItHoldsItsMemory) {
  // Under the floor, where the order does not wait.
  host_.set_memory_available(mebibytes(150));
  start();
  ASSERT_TRUE(eventually([&] { return evicted(idle_) && daemon_->metric("barostat_pods") == 1; }));
  EXPECT_TRUE(holds_for([&] { return !evicted(leak_); }, 4s));
  idle_.end(host_);
  EXPECT_TRUE(eventually([&] { return evicted(leak_); }));
}

TEST_F(LocalEviction, GoesOnWithAFullRuntimeFolder) {
  if (!enter_private_mounts()) return;
  const TempDir folder;
  const auto full = ScopedMount::tmpfs(folder.path("run"), "size=64k");
  full.fill();
  start({"--runtime-dir", folder.path("run/barostat")});
  leak(leak_);
  EXPECT_TRUE(eventually([&] { return evicted(leak_); }));
  EXPECT_FALSE(path_exists(folder.path("run/barostat/pods.jsonl")));
  daemon_.reset();
}

TEST_F(LocalEviction, LowerModesSayOnceWhatTheyWouldDo) {
  for (const std::string mode : {"observe", "taint"}) {
    leaking_.reset();
    leak_.set_memory(host_, mebibytes(100));
    host_.set_memory_available(mebibytes(800));
    start({"--mode", mode});
    leak(leak_);
    ASSERT_TRUE(logs("Nothing is done in " + mode + " mode"));
    set_available(20);
    EXPECT_TRUE(holds_for([&] { return logged_once("would evict pod default/leak"); }, 1s));
    EXPECT_EQ(local_.read("evicted.yaml"), "");
  }
}

TEST_F(LocalEviction, NamesTheHostProcessAndEvictsNothing) {
  host_.write("proc/77/cgroup", "0::/system.slice/backup.service\n");
  host_.write("proc/77/status", "Name:\tback up\nRssAnon:\t  512000 kB\nThreads:\t3\n");
  host_.write("proc/88/cgroup", "0::/kubepods/besteffort/poduid-idle\n");
  host_.write("proc/88/status", "Name:\tidle\nRssAnon:\t  921600 kB\nThreads:\t1\n");
  start({"--eviction-hard", "memory.available<410Mi"});
  set_available(300);
  ASSERT_TRUE(logs("the largest process outside pods is \"back up\" (PID 77) with 500Mi"));
  EXPECT_TRUE(holds_for(
      [&] { return logged_once("evicting nothing because the growth is outside pods"); }, 2s));
  EXPECT_EQ(local_.read("evicted.yaml"), "");
}

TEST_F(LocalEviction, EvictsNothingWhileTheReadingIsMissing) {
  start({"--eviction-hard", "memory.available<410Mi"});
  host_.write("proc/meminfo", "MemTotal: 8388608 kB\nMemAvailable: 3");
  const GrowingPod growing(host_, leak_, mebibytes(600));
  EXPECT_TRUE(holds_for([&] { return local_.read("evicted.yaml").empty(); }, 3s));
  set_available(300);
  EXPECT_TRUE(eventually([&] { return evicted(leak_); }));
}

TEST_F(LocalEviction, EvictsThePodThatSpawnsThreads) {
  host_.set_threads(27000);
  start();
  const GrowingPod spawning([&](int step) { leak_.set_threads(host_, 3010 + 10 * step); });
  host_.set_threads(30000);
  EXPECT_TRUE(logs("evicted pod default/leak with 30s of grace: pid.available"));
}

TEST_F(LocalEviction, SaysThatNothingOnTheDiskHasGrown) {
  start({"--eviction-hard", "nodefs.available<1Ei", "--threshold-trial-period", "0s"});
  EXPECT_TRUE(logs("evicting nothing because nothing has grown enough to be the cause"));
}

TEST_F(LocalEviction, KeepsOddNamesPlain) {
  const FakePod odd{.name = "a\x1b[2J\n\"b", .uid = "uid-odd"};
  add(odd, mebibytes(100));
  start();
  leak(odd);
  ASSERT_TRUE(logs("evicted pod default/a"));
  EXPECT_EQ(daemon_->log().find('\x1b'), std::string::npos);
  EXPECT_EQ(daemon_->log().find("\n\"b"), std::string::npos);
  EXPECT_EQ(daemon_->status()["decisions"].items().at(0)["pod"].text(), "default/" + odd.name);
}

TEST_F(LocalEviction, NamesAHostServiceAndNoProcessThatItsCgroupDoesNotHold) {
  const auto set_service = [&](int mib) {
    const std::string bytes = std::to_string(mebibytes(mib).count());
    host_.write("sys/fs/cgroup/system.slice/backup.service/memory.current", bytes + "\n");
    host_.write("sys/fs/cgroup/system.slice/backup.service/memory.stat", "anon " + bytes + "\n");
  };
  set_service(10);
  start();
  set_service(510);
  set_available(300);
  EXPECT_TRUE(logs("the growth is outside pods, in backup.service, which grew by 500Mi"));
  EXPECT_EQ(local_.read("evicted.yaml"), "");
}

TEST_F(LocalEviction, BlamesNoSmallProcessForWhatNoCgroupAccountsFor) {
  host_.write("proc/77/cgroup", "0::/system.slice/cron.service\n");
  host_.write("proc/77/status", "Name:\tcron\nRssAnon:\t  51200 kB\nThreads:\t3\n");
  host_.set_memory_available(gibibytes(6));
  start();
  set_available(300);
  ASSERT_TRUE(logs("no cgroup accounts for its 5.7Gi"));
  EXPECT_TRUE(holds_for([&] { return !daemon_->logged("cron"); }, 1s));
}

// The leak has stopped, and only the history knows that it ever grew.
TEST_F(LocalEviction, KeepsItsVerdictAcrossARestartAndRankAgrees) {
  host_.set_memory_available(mebibytes(950));
  const Arguments threshold{"--eviction-hard", "memory.available<410Mi"};
  start(threshold + Arguments{"--mode", "observe"});
  leak_.set_memory(host_, mebibytes(600));
  set_available(450);
  ASSERT_TRUE(holds_for([&] { return !daemon_->logged("would evict"); }, 1500ms));
  daemon_->restart(SIGTERM);
  set_available(400);
  ASSERT_TRUE(
      logs("the growth is in pod default/leak, which grew by 500Mi beyond its usual 100Mi"));

  const auto victim_by_rank = [&](const std::string& runtime_dir) -> std::string {
    const Outcome rank =
        run_barostat(Arguments{"rank", "-o", "json", "--host-root", host_.path(), "--client",
                               "local", "--local-dir", local_.path(), "--node-name", "edge",
                               "--runtime-dir", runtime_dir} +
                     threshold);
    const Json report = parse_json(rank.out, rank.err).or_throw();
    for (const Json& pod : report["pods"].items()) {
      if (pod["victim"] == Json(true)) return pod["name"].text();
    }
    return report["verdict"].text();
  };
  EXPECT_EQ(victim_by_rank(daemon_->runtime_dir()), "leak");
  EXPECT_EQ(victim_by_rank(local_.path()), "idle");
}

TEST_F(LocalEviction, StartsAfreshOnAHistoryThatItCannotUse) {
  for (const char* text : {"{\"format\":", R"({"format": 1, "boot": "earlier", "root": "/"})"}) {
    const TempDir runtime;
    runtime.write("history.jsonl", text);
    start({"--runtime-dir", runtime.path()});
    EXPECT_TRUE(daemon_->logged("ignoring the last run's history"));
    daemon_.reset();
  }
}

TEST_F(LocalEviction, KnowsItsPodsAfterARestartWithNoCluster) {
  start();
  const std::string copy = daemon_->runtime_dir() + "/pods.jsonl";
  ASSERT_TRUE(eventually([&] { return path_exists(copy); }));
  daemon_->process().signal(SIGKILL);
  daemon_->process().wait();

  const Arguments same_folder{"--runtime-dir", daemon_->runtime_dir()};
  EXPECT_EQ(RunningDaemon(host_, same_folder).metric("barostat_pods"), 2);
  replace_file(copy, "{\"metadata\":").or_throw();
  const RunningDaemon third(host_, same_folder);
  EXPECT_TRUE(third.logged("ignoring the last run's list of pods"));
  EXPECT_EQ(third.metric("barostat_pods"), 0);
}

}  // namespace
}  // namespace barostat::testing
