#include <fmt/core.h>

#include <thread>

#include "agent/base/clock.h"
#include "agent/base/documents.h"
#include "agent/base/text.h"
#include "agent/cli/pressure_tables.h"
#include "agent/cli/this_node.h"
#include "agent/policy/pressure.h"
#include "agent/sampling/report.h"

namespace barostat::cli {
namespace {

constexpr Duration kStallSampleInterval = 250ms;
// Enough for the node's share, and then for the cgroups to show whether they starve.
constexpr Duration kLongestStallSampling = 10s;

// A stall is a rate, so it takes more than one sample, but only where it could change the verdict.
bool stall_is_in_doubt(const policy::Pressure& pressure) {
  return pressure.signals[Signal::MemoryAvailable].status == policy::SignalStatus::Ok &&
         pressure.signals[Signal::MemoryStall].status == policy::SignalStatus::Ok &&
         (!pressure.stall.share || pressure.stall.needs_cgroups);
}

// With memory to spare, only a stall that is over the threshold so far is worth the wait.
bool stall_is_worth_sampling(const policy::PressureSettings& settings,
                             const policy::Pressure& pressure, Duration stalled, Duration watched) {
  if (policy::memory_is_short(verdict_on_node(pressure, Signal::MemoryAvailable)))
    return stalled > 0s;
  return settings.stall_threshold_share && stalled > watched * *settings.stall_threshold_share;
}

ExitCode run_check(const Invocation& invocation) {
  config::Settings settings = invocation.load_settings();
  settings.pressure.network_grace = 0s;
  for (const auto& note : settings.notes) fmt::print(stderr, "note: {}\n", printable(note));
  for (const auto& warning : settings.warnings)
    fmt::print(stderr, "warning: {}\n", printable(warning));
  for (const auto& slip : settings.slips) fmt::print(stderr, "warning: {}\n", printable(slip));

  sampling::Sampler sampler(settings.host, nullptr);
  sampler.wait_for_first_readings(policy::kReadingLifetime);
  sampling::HostSample sample = sampler.sample(settings.pressure);
  policy::PressureState state;
  if (sample.readings.network && !sample.readings.network->ready) {
    state.facts.last_addressed = last_addressed_pod(settings, false);
  }
  auto step = policy::judge_pressure(settings.pressure, state, sample.readings, monotonic_now());
  const auto first_stall = sample.readings.stall;
  const Instant started = monotonic_now();
  while (stall_is_in_doubt(step.pressure) && monotonic_now() - started < kLongestStallSampling) {
    sampler.pace_by(step.pressure);
    std::this_thread::sleep_for(kStallSampleInterval);
    sample = sampler.sample(settings.pressure);
    step = policy::judge_pressure(settings.pressure, step.state, sample.readings, monotonic_now());
    if (!sample.readings.stall) break;
    const Duration stalled = sample.readings.stall->full_total - first_stall->full_total;
    if (!stall_is_worth_sampling(settings.pressure, step.pressure, stalled,
                                 monotonic_now() - started))
      break;
  }

  const Json report = sampling::pressure_report(settings, sample, step.pressure);
  fmt::print("{}", invocation.wants_json() ? to_indented_json_text(report)
                                           : format_pressure_tables(report));
  return exit_code_for_pressure(report);
}

}  // namespace

Command check_command() {
  return {.name = "check",
          .summary = "Sample every signal once, and give the verdict. Needs no cluster",
          .examples =
              "barostat check\n"
              "barostat check --eviction-hard 'memory.available<500Mi,nodefs.available<20%'\n"
              "barostat check -o json",
          .run = run_check};
}

}  // namespace barostat::cli
