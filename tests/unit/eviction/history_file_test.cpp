#include "agent/store/history_file.h"

#include <gtest/gtest.h>

#include "agent/base/clock.h"
#include "tests/support/temp_dir.h"

namespace barostat::daemon {
namespace {

// Every field differs from its default.
policy::Histories busy_histories(Instant now) {
  policy::Histories histories;
  histories[Signal::PidAvailable] = {
      .began_at = now - 9us,
      .measured_at = now,
      .available = Amount(1),
      .signal_lags_since = now - 1us,
      .tracks = {{"/system.slice/odd \"name\"\n.service",
                  {.spans = {{now - 8us, Amount(3), Amount(2)}, {now - 7us, Amount(5), Amount(4)}},
                   .use = Amount(6),
                   .seen_at = now - 2us,
                   .born = true,
                   .settled = true,
                   .first_use = Amount(7),
                   .first_peak = Amount(8),
                   .lead = {Amount(9), Amount(10)},
                   .high_at = now - 3us,
                   .climbs_since = Instant::max(),
                   .trough = Amount(11),
                   .rose_at = now - 4us,
                   .rose_earlier_at = now - 6us,
                   .killed_with = Amount(12),
                   .containers = {{"main", {Amount(13), Amount(14)}}},
                   .shares = {{"", Amount(18)}, {"uid", Amount(19)}},
                   .grown_by = {{"uid", Amount(20)}},
                   .writer = "other",
                   .pod = "uid"}},
                 {policy::kRemainder, {.use = Amount(-15)}}},
      .reprieves = {{"shop/ReplicaSet/web", {now - 5us, Amount(16), Amount(17), true}}},
      .leaked_at = {{"shop/ReplicaSet/web", now - 1us}}};
  return histories;
}

TEST(HistoryFile, ReadsBackAsItWasWritten) {
  const testing::TempDir folder;
  const policy::Histories histories = busy_histories(monotonic_now());
  store::write_histories(folder.path(), "/", histories).or_throw();
  EXPECT_TRUE(store::read_histories(folder.path(), "/").or_throw() == histories);
}

TEST(HistoryFile, IsRefusedFromAnotherHostOrFromTheFuture) {
  const testing::TempDir folder;
  EXPECT_EQ(store::read_histories(folder.path(), "/").error().system_code, ENOENT);
  store::write_histories(folder.path(), "/host", busy_histories(monotonic_now())).or_throw();
  EXPECT_FALSE(store::read_histories(folder.path(), "/"));
  store::write_histories(folder.path(), "/", busy_histories(monotonic_now() + 1h)).or_throw();
  EXPECT_FALSE(store::read_histories(folder.path(), "/"));
}

}  // namespace
}  // namespace barostat::daemon
