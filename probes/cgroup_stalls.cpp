#include "probes/cgroup_stalls.h"

#include <cerrno>
#include <optional>

#include "agent/base/files.h"
#include "probes/cgroup_tree.h"
#include "probes/host_services.h"
#include "probes/proc_text.h"

namespace barostat::probes {
namespace {

constexpr Bytes kLargestStallFile = kibibytes(4);

std::optional<Duration> read_full_stall(const std::string& dir) {
  const auto text = read_file(join_path(dir, "memory.pressure"), kLargestStallFile);
  const auto totals = text ? parse_pressure(*text) : std::nullopt;
  return totals ? std::optional(totals->full) : std::nullopt;
}

// The hits of this cgroup's own limits: a parent's memory.events also counts its other children's.
// Before Linux 5.2 there is only that file, and it is local.
std::optional<std::int64_t> read_own_limit_hits(const std::string& dir) {
  for (const char* name : {"memory.events.local", "memory.events"}) {
    const auto text = read_file(join_path(dir, name), kLargestStallFile);
    if (text) return parse_limit_hits(*text);
    if (text.error().system_code != ENOENT) return std::nullopt;
  }
  return 0;  // the root, or a cgroup without the controller: it can have no limit
}

std::optional<std::int64_t> read_limit_hits(const std::string& top, const std::string& dir) {
  std::vector<std::string> limiting = list_cgroup_tree(dir);
  for (std::string above = dir; above.size() > top.size();) {
    above = parent_folder(above);
    limiting.push_back(above);
  }
  Amount sum;
  for (const std::string& cgroup : limiting) {
    const auto hits = read_own_limit_hits(cgroup);
    if (!hits) return std::nullopt;
    sum += Amount(*hits);
  }
  return sum.count();
}

}  // namespace

std::map<std::string, CgroupStall> CgroupStallProbe::read(const HostLayout& host) {
  const std::string top = join_path(host.root, "sys/fs/cgroup");
  std::map<std::string, CgroupStall> stalls;
  std::map<std::string, Duration> totals;
  for (const auto& cgroups : {find_pod_cgroups(host), find_service_cgroups(host)}) {
    for (const auto& [name, cgroup] : cgroups) {
      const std::string& dir = cgroup.unified_dir;
      const auto total = dir.empty() ? std::nullopt : read_full_stall(dir);
      if (!total) continue;
      totals[dir] = *total;
      // The limits take many more reads, which an idle cgroup is spared.
      if (*total == last_totals_[dir]) continue;
      if (const auto hits = read_limit_hits(top, dir)) stalls[dir] = {*total, *hits};
    }
  }
  last_totals_ = std::move(totals);
  return stalls;
}

}  // namespace barostat::probes
