#include <gtest/gtest.h>

#include <algorithm>

#include "agent/base/clock.h"
#include "agent/client/connect.h"
#include "agent/daemon/event_recorder.h"
#include "tests/support/temp_dir.h"

namespace barostat::daemon {
namespace {

std::ptrdiff_t line_count(const std::string& text) {
  return std::count(text.begin(), text.end(), '\n');
}

TEST(RateLimits, ADayOfFailuresIsAFewDozenLogLines) {
  for (const bool flapping : {false, true}) {
    ::testing::internal::CaptureStderr();
    TroubleLog trouble;
    for (Instant now{1h}; now < Instant(25h); now += 2s) {
      trouble.failed("down", now);
      if (flapping) trouble.recovered("up");
    }
    const auto lines = line_count(::testing::internal::GetCapturedStderr());
    EXPECT_GE(lines, 24);
    EXPECT_LE(lines, flapping ? 70 : 35);
  }
}

TEST(RateLimits, AfterAnOutageOnlyTheNewestEventsAreSent) {
  const testing::TempDir folder;
  const auto client = client::make_client(
      {.kind = ClientKind::Local, .local_dir = folder.path(), .node_name = "edge"});
  EventLoop loop;
  Worker worker("state");
  FolderStore state(loop, worker, folder.path("state"), "state folder");
  EventRecorder recorder(loop, *client, state);
  for (int number = 1; number <= 1000; ++number) {
    recorder.record({.reason = "Test", .message = "number " + std::to_string(number) + "."});
  }
  EXPECT_EQ(folder.read("events.jsonl"), "");

  recorder.set_connected(true);
  const Instant deadline = monotonic_now() + 60s;
  Timer poll(loop, [&] {
    const bool last_sent = folder.read("events.jsonl").find("number 1000.") != std::string::npos;
    last_sent || monotonic_now() > deadline ? loop.quit() : poll.set(monotonic_now() + 5ms);
  });
  poll.set(monotonic_now());
  loop.run();
  EXPECT_EQ(line_count(folder.read("events.jsonl")), 50);
  EXPECT_NE(folder.read("events.jsonl").find("number 951."), std::string::npos);
}

}  // namespace
}  // namespace barostat::daemon
