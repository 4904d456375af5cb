#include "agent/store/history_file.h"

#include <gtest/gtest.h>

#include "agent/base/clock.h"
#include "agent/base/documents.h"
#include "agent/policy/eviction/cause.h"
#include "agent/store/history_migration.h"
#include "tests/support/temp_dir.h"

namespace barostat::daemon {
namespace {

// Every field differs from its default.
policy::Histories busy_histories(Instant now) {
  policy::Histories histories;
  const policy::Spans spans{{now - 8us, 2, 3}, {now - 7us, 4e9F, 5e9F}, {now - 1us, -6, 1}};
  const policy::ConsumerId folder{policy::Kind::Images, "/var/lib/images"};
  histories[Signal::PidAvailable] = {
      .began_at = now - 9us,
      .measured_at = now,
      .available = Amount(1),
      .tracks = {{{policy::Kind::Service, "/system.slice/odd \"name\"\n.service"},
                  {.spans = spans,
                   .use = Amount(6),
                   .seen_at = now - 2us,
                   .born_at = now - 3us,
                   .inherited = Amount(),
                   .ended_with = Amount(12),
                   .usual_when_ended = Amount(13),
                   .containers = {{"main", spans}},
                   .inside = spans,
                   .by_old_measure = true}},
                 {folder, {.spans = {{Instant(-1min), 1, 1}}}},
                 {{}, {.use = Amount(-15)}}},
      .writers = {{folder,
                   {.shares = {{"", Amount(18)}, {"uid", Amount(19)}},
                    .grown_by = {{"uid", Amount(20)}},
                    .pod = "uid"}}},
      .peaks = {{"shop/ReplicaSet/web-", {Amount(17), now - 4us}}},
      .blamed = {{"shop/ReplicaSet/web", {now - 5us, now - 3us, Amount(16)}}},
      .leaked_at = {{"shop/ReplicaSet/web", now - 1us}}};
  return histories;
}

TEST(HistoryFile, WhatTheFirstFormatLeftOutOfAPodsUseIsNoGrowth) {
  const auto growth_with = [](const policy::Use& use) {
    policy::Histories histories;
    const char* line = R"({"signal": "memory.available", "consumer": "model", "use": 500000000,
        "seenAt": 36000000000, "spans": [{"start": 0, "low": 500000000, "peak": 500000000}]})";
    store::read_history_of_format_1(parse_json(line, "").or_throw(), Instant::max(), histories)
        .or_throw();
    policy::History& history = histories[Signal::MemoryAvailable];
    const policy::Usage usage{{{policy::Kind::Pod, "model"}, use}};
    const policy::Ranking ranking;
    const policy::Measurement measured{Resource::Memory, usage, ranking, {}, Amount(400'000'000),
                                       Instant(10h + 5s)};
    record_usage(history, measured);
    return line_up(history, measured, {}).front().growth.size;
  };
  constexpr Amount kMore{2'000'000'000};
  constexpr Amount kUse = Amount(500'000'000) + kMore;
  EXPECT_EQ(growth_with({.reclaimable = kUse, .locked = kMore}), Amount());
  EXPECT_EQ(growth_with({.reclaimable = kUse, .outside = kMore}), Amount());
  EXPECT_EQ(growth_with({.reclaimable = kUse}), kMore);
}

TEST(HistoryFile, ReadsBackAsItWasWritten) {
  const testing::TempDir folder;
  const policy::Histories histories = busy_histories(monotonic_now());
  store::write_histories(folder.path(), "/", histories).or_throw();
  const std::string written = folder.read("history.jsonl");
  store::write_histories(folder.path(), "/", store::read_histories(folder.path(), "/").or_throw())
      .or_throw();
  EXPECT_EQ(folder.read("history.jsonl"), written);
  for (const char* part :
       {R"("use":6,)", R"("inherited":0,"endedWith":12,"usualWhenEnded":13,"containers":{"main":[)",
        ",2,1,1,3999999998,1000000000,6,-4000000006,7]", R"("bornAt":)", R"("seenAt":)",
        R"("consumer":"images:/var/lib/images","spans":[-60000000,1,0])",
        R"("shares":{"":18,"uid":19},"grownBy":{"uid":20},"pod":"uid")", R"("use":17,"at":)",
        R"("roomFrom":16)", R"("latest":)", R"("leakedAt":{"shop)", R"("beganAt":)",
        R"("lookedAt":)", R"("available":1,)"}) {
    EXPECT_NE(written.find(part), std::string::npos) << part << " in\n" << written;
  }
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
