#include "probes/own_limits.h"

#include <cerrno>

#include "probes/cgroup_tree.h"
#include "probes/kernel_file.h"
#include "probes/proc_text.h"

namespace barostat::probes {
namespace {

// Cgroup v1 writes "no limit" as the largest number of whole pages.
constexpr Amount kNoLimitFrom = Amount(INT64_MAX / 2);

Result<std::string> read_memory_file(const std::string& dir, std::string_view name) {
  if (dir.empty()) return Error{"no memory cgroup controller", ENOENT};
  KernelFile file(join_path(dir, name), Bytes(128));
  const auto text = file.read_once(nullptr);
  if (!text) return text.error();
  return std::string(*text);
}

std::int64_t counter_in(const Result<std::string>& text, std::string_view key) {
  return text ? parse_keyed_number(*text, key).value_or(0) : 0;
}

}  // namespace

Reading<Amount> read_memory_limit(const std::string& dir) {
  auto text = read_memory_file(dir, "memory.max");
  if (!text) text = read_memory_file(dir, "memory.limit_in_bytes");
  if (!text) return Reading<Amount>::unknown(text.error().message);
  const Amount limit(parse_lone_number(*text).value_or(0));
  if (limit > Amount() && limit < kNoLimitFrom) return limit;
  return Reading<Amount>::unsupported("no limit");
}

OomCounters read_oom_counters(const std::string& dir) {
  if (const auto events = read_memory_file(dir, "memory.events"); events || dir.empty()) {
    return {counter_in(events, "oom_kill"), counter_in(events, "oom_group_kill"),
            counter_in(events, "oom")};
  }
  Amount killed;
  for (const std::string& cgroup : list_cgroup_tree(dir)) {
    killed += Amount(counter_in(read_memory_file(cgroup, "memory.oom_control"), "oom_kill"));
  }
  return {killed.count()};
}

std::int64_t read_own_limits_met(const std::string& dir) {
  return counter_in(read_memory_file(dir, "memory.events.local"), "oom");
}

std::int64_t read_limit_hits_in(const std::string& dir) {
  const auto events = read_memory_file(dir, "memory.events");
  return events ? parse_limit_hits(*events).value_or(0) : 0;
}

}  // namespace barostat::probes
