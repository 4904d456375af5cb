#include "probes/pids.h"

#include <algorithm>

#include "probes/kernel_file.h"
#include "probes/proc_text.h"

namespace barostat::probes {
namespace {

// Once its counter has wrapped, the kernel hands out no PID under 300.
constexpr Amount kReservedPids{300};

Reading<Amount> read_pid_figure(KernelFile& file,
                                std::optional<std::int64_t> (*parse)(std::string_view)) {
  const auto text = file.read();
  if (!text) return Reading<Amount>::unknown(text.error().message);
  // The kernel allows neither a limit of 0 nor a system without threads.
  const auto number = parse(*text);
  if (!number || *number == 0) return Reading<Amount>::unknown(file.lacks("a count"));
  return Amount(*number);
}

}  // namespace

struct PidProbe::Files {
  KernelFile loadavg;
  KernelFile pid_max;
  KernelFile threads_max;
};

PidProbe::PidProbe(const std::string& root)
    : files_(new Files{{join_path(root, "proc/loadavg"), Bytes(128)},
                       {join_path(root, "proc/sys/kernel/pid_max"), Bytes(32)},
                       {join_path(root, "proc/sys/kernel/threads-max"), Bytes(32)}}) {}

PidProbe::~PidProbe() = default;

Reading<Level> PidProbe::read_available() {
  const auto threads = read_pid_figure(files_->loadavg, parse_thread_count);
  const auto pid_max = read_pid_figure(files_->pid_max, parse_lone_number);
  const auto threads_max = read_pid_figure(files_->threads_max, parse_lone_number);
  for (const auto* figure : {&threads, &pid_max, &threads_max}) {
    if (!*figure) return Reading<Level>::absent_like(*figure);
  }
  const Amount capacity = std::min(*pid_max, *threads_max);
  const Amount usable = std::min(*pid_max - kReservedPids, *threads_max);
  return Level{std::max(capacity - *threads, Amount(0)), capacity, capacity - usable};
}

std::string PidProbe::source() const { return files_->loadavg.path(); }

}  // namespace barostat::probes
