#include "probes/cgroup_stalls.h"

#include <cerrno>
#include <utility>

#include "agent/base/files.h"
#include "probes/cgroup_tree.h"
#include "probes/host_services.h"
#include "probes/proc_text.h"

namespace barostat::probes {
namespace {

constexpr Bytes kLargestStallFile = kibibytes(4);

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

std::optional<Duration> StallTotals::read_if_risen(const std::string& unified_dir) {
  if (unified_dir.empty()) return std::nullopt;
  const auto text = read_file(join_path(unified_dir, "memory.pressure"), kLargestStallFile);
  const auto totals = text ? parse_pressure(*text) : std::nullopt;
  if (!totals) return std::nullopt;
  this_round_[unified_dir] = totals->full;
  return totals->full == last_round_[unified_dir] ? std::nullopt : std::optional(totals->full);
}

void StallTotals::end_round() { last_round_ = std::exchange(this_round_, {}); }

std::map<std::string, CgroupStall> CgroupStallProbe::read(const HostLayout& host) {
  const std::string top = join_path(host.root, "sys/fs/cgroup");
  std::map<std::string, CgroupStall> stalls;
  for (const auto& cgroups : {find_pod_cgroups(host), find_service_cgroups(host)}) {
    for (const auto& [name, cgroup] : cgroups) {
      const std::string& dir = cgroup.unified_dir;
      const auto total = totals_.read_if_risen(dir);
      if (!total) continue;
      if (const auto hits = read_limit_hits(top, dir)) stalls[dir] = {*total, *hits};
    }
  }
  totals_.end_round();
  return stalls;
}

}  // namespace barostat::probes
