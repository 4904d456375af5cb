#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "agent/base/units.h"

// Parsers for the text of /proc and cgroup files. A number counts only if the text shows where it
// ends, so a file that is cut short gives the right value or none. None is negative.
namespace barostat::probes {

// A file that holds one number, as pid_max and memory.current do.
std::optional<std::int64_t> parse_lone_number(std::string_view text);
// The number on the line "KEY NUMBER", as in memory.stat and vmstat.
std::optional<std::int64_t> parse_keyed_number(std::string_view text, std::string_view key);
// cgroup.procs and its kin. A process of another PID namespace is listed as 0.
std::optional<std::vector<int>> parse_pid_list(std::string_view text);

struct Meminfo {
  Bytes total;
  Bytes available;
  Bytes swap_free{};

  bool operator==(const Meminfo&) const = default;
};
std::optional<Meminfo> parse_meminfo(std::string_view text);

// From arcstats: what ZFS would give back, which MemAvailable leaves out.
std::optional<Bytes> parse_zfs_reclaimable(std::string_view text);

// From zoneinfo: the free pages that the CPUs keep in lists of their own, which MemAvailable leaves
// out.
std::int64_t parse_per_cpu_free_pages(std::string_view text);

struct PressureTotals {
  Duration some{};
  Duration full{};

  bool operator==(const PressureTotals&) const = default;
};
std::optional<PressureTotals> parse_pressure(std::string_view text);

// From memory.events: how often the cgroup has run into memory.high or memory.max.
std::optional<std::int64_t> parse_limit_hits(std::string_view text);

// From vmstat: by kswapd and by direct reclaim, for the node and not at a cgroup's limit.
std::optional<std::int64_t> parse_pages_reclaimed(std::string_view text);
// From loadavg.
std::optional<std::int64_t> parse_thread_count(std::string_view text);

}  // namespace barostat::probes
