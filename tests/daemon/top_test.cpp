#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <csignal>

#include "agent/base/files.h"
#include "agent/base/text.h"
#include "tests/daemon/local_eviction.h"

namespace barostat::testing {
namespace {

class Top : public LocalEviction {
 protected:
  [[nodiscard]] Outcome top(const Arguments& flags = {}) const {
    return run_barostat(Arguments{"top", "--runtime-dir", daemon_->runtime_dir()} + flags);
  }
  [[nodiscard]] Json top_json(const Arguments& flags = {}) const {
    return parse_json(top(flags + Arguments{"-o", "json"}).out, "top").or_throw();
  }
  [[nodiscard]] long series_with(const std::string& start) const {
    const std::string scrape = daemon_->scrape();
    const auto lines = split(scrape, '\n');
    return std::count_if(lines.begin(), lines.end(),
                         [&](std::string_view line) { return line.starts_with(start); });
  }
};

TEST_F(Top, ALeakOfHoursIsNamedOnceEverywhereAndNothingIsDone) {
  const auto leaking = [](int minute) {
    const Bytes use = mebibytes(100) + mebibytes(minute) * 5 / 6;
    return PastMinute{use, mebibytes(1300) - use};
  };
  if (!start_with_history({"--metrics-workloads"}, leaking)) return;
  const std::string warning =
      "pod default/leak grows 50Mi an hour; the node reaches its threshold of memory.available in "
      "about 6 hours";
  ASSERT_TRUE(logs(warning));
  const Json report = top_json();
  const Json& first = report["consumers"].items().at(0);
  EXPECT_EQ(first["name"].text(), "default/leak");
  EXPECT_EQ(first["leaking"], Json(true));
  EXPECT_NEAR(first["growthPerHour"].number().value(), 50 << 20, 1 << 20);
  EXPECT_NEAR(report["secondsToThreshold"].number().value(), 290.4 / 50 * 3600, 400);
  EXPECT_EQ(report["consumers"].items().at(1)["leaking"], Json(false));
  EXPECT_NE(top().out.find("#  LEAK\n"), std::string::npos) << top().out;
  EXPECT_EQ(daemon_->status()["leaks"], Json::array({warning}));
  EXPECT_EQ(daemon_->metric(R"(barostat_leaks{signal="memory.available"})"), 1);
  EXPECT_EQ(daemon_->metric(R"(barostat_leak_warnings_total{signal="memory.available"})"), 1);
  EXPECT_GT(daemon_->metric(R"(barostat_time_to_threshold_seconds{signal="memory.available"})"),
            20000);
  EXPECT_EQ(
      daemon_->metric(
          R"(barostat_workload_leaking{namespace="default",resource="memory",workload="Pod/leak"})"),
      1);
  EXPECT_TRUE(
      eventually([&] { return local_.read("events.jsonl").find(warning) != std::string::npos; }));

  daemon_->restart(SIGTERM);
  ASSERT_TRUE(eventually([&] { return daemon_->status()["leaks"].items().size() == 1; }));
  EXPECT_FALSE(daemon_->logged(warning));
  EXPECT_EQ(split(trim(local_.read("events.jsonl")), '\n').size(), 1U);
  EXPECT_FALSE(evicted(leak_));
  EXPECT_EQ(local_.read("node.yaml").find("NoSchedule"), std::string::npos);
}

TEST_F(Top, ShowsWhoHasJustGrownAndFitsAHundredPlainColumns) {
  add({.name = std::string(200, 'x') + "\x1b[31m-tail", .uid = "long"}, mebibytes(1023));
  start();
  leak_.set_memory(host_, mebibytes(150));
  const Json report = top_json();
  EXPECT_TRUE(report["secondsToThreshold"].is_null());
  const Json& first = report["consumers"].items().at(0);
  EXPECT_EQ(first["kind"].text() + " " + first["name"].text(), "pod default/leak");
  EXPECT_EQ(first["usage"], Json(mebibytes(150)));
  EXPECT_EQ(first["usual"], Json(mebibytes(100)));

  const Outcome table = top();
  EXPECT_EQ(table.status, 0);
  EXPECT_NE(table.out.find("-tail"), std::string::npos) << table.out;
  for (const std::string_view line : split(table.out, '\n')) {
    EXPECT_LE(line.size(), 100U) << line;
    EXPECT_TRUE(std::all_of(line.begin(), line.end(), [](char c) { return c >= ' ' && c <= '~'; }))
        << line;
  }
}

TEST_F(Top, ServesEachResourceAndMorePodsThanASocketHolds) {
  for (int number = 0; number < 1100; ++number) {
    FakePod{fmt::format("pod-{}", number)}.set_memory(host_, mebibytes(1));
  }
  host_.write("var/lib/kubelet/pods/uid-leak/volumes/kubernetes.io~empty-dir/a/file",
              std::string(1 << 20, 'x'));
  start();
  EXPECT_EQ(top_json()["consumers"].items().size(), 1103U);
  const auto use_of_leak = [&](const std::string& resource) {
    const Json report = top_json({"--resource", resource});
    for (const Json& one : report["consumers"].items()) {
      if (one["name"].text() == "default/leak") return one["usage"].integer().value();
    }
    return std::int64_t{-1};
  };
  EXPECT_EQ(use_of_leak("pids"), 10);
  EXPECT_GE(use_of_leak("disk"), 1 << 20);
  EXPECT_GE(use_of_leak("inodes"), 1);
  EXPECT_EQ(top({"--resource", "cpu"}).status, 2);
}

TEST_F(Top, WatchKeepsFreshAcrossARestartAndBesideASilentClient) {
  start();
  const Fd silent(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_un address{.sun_family = AF_UNIX};
  join_path(daemon_->runtime_dir(), "top.sock").copy(address.sun_path, sizeof address.sun_path - 1);
  ASSERT_EQ(::connect(silent.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address),
            0);
  const Process monitor(
      {built_path("barostat"), "top", "--watch", "--runtime-dir", daemon_->runtime_dir()});
  ASSERT_TRUE(eventually([&] { return monitor.out().find("default/leak") != std::string::npos; }));
  daemon_->restart(SIGTERM);
  leak_.set_memory(host_, mebibytes(177));
  EXPECT_TRUE(eventually([&] { return monitor.out().find("177Mi") != std::string::npos; }));
  EXPECT_EQ(monitor.out().find('\x1b'), std::string::npos);

  daemon_->process().signal(SIGTERM);
  daemon_->process().wait();
  EXPECT_EQ(top().status, 3);
}

TEST_F(Top, TheSeriesOfWorkloadsAreBounded) {
  for (int number = 1; number <= 30; ++number) {
    add({fmt::format("small-{}", number)}, mebibytes(number));
  }
  start({"--metrics-workloads"});
  const std::string idle =
      R"(barostat_workload_memory_bytes{namespace="default",workload="Pod/idle"})";
  ASSERT_TRUE(eventually([&] { return daemon_->metric(idle) == 900 << 20; }));
  EXPECT_EQ(series_with("barostat_workload_memory_bytes"), 10);
  leak(leak_);
  EXPECT_TRUE(eventually([&] {
    return daemon_->metric(R"(barostat_workload_victims_total{method="evict",namespace="default",)"
                           R"(outcome="done",workload="Pod/leak"})") == 1;
  }));
  EXPECT_LE(series_with("barostat_workload_"), 61);
  if (!on_path("promtool")) return skip_or_fail("promtool on PATH (`./dev tools` installs it)");
  const Outcome lint = run_program({"promtool", "check", "metrics"}, daemon_->scrape());
  EXPECT_EQ(lint.status, 0) << lint.out << lint.err;
}

}  // namespace
}  // namespace barostat::testing
