#include "probes/pods_limit.h"

#include <algorithm>
#include <cerrno>

#include "agent/base/clock.h"
#include "probes/cgroup_tree.h"
#include "probes/features.h"
#include "probes/pod_counters.h"
#include "probes/proc_text.h"

namespace barostat::probes {
namespace {

// The kubelet makes the cgroup when it starts, and its pods take longer than this to fill it.
constexpr Duration kKubepodsSearchPeriod = 10s;

// A change of driver leaves an empty twin behind.
CgroupDirs find_kubepods_dir(const std::string& top, const HostLayout& host) {
  const std::vector<std::string> places = find_kubepods(top, host.cgroup_root);
  if (places.empty()) return {};
  return {{"", *std::find_if(places.begin(), places.end() - 1, has_processes)}};
}

Reading<Level> no_pods_limit() { return Reading<Level>::unsupported("nothing is reserved"); }

Reading<Level> level_under_limit(KernelFile& limit_file, KernelFile& use_file,
                                 std::optional<std::int64_t> (*parse_use)(std::string_view),
                                 Amount node_capacity) {
  using Answer = Reading<Level>;
  const auto limit_text = limit_file.read();
  if (!limit_text && limit_text.error().system_code != ENOENT) {
    return Answer::unknown(limit_text.error().message);
  }
  if (!limit_text || *limit_text == "max\n") return no_pods_limit();
  const auto limit = parse_lone_number(*limit_text);
  if (!limit) return Answer::unknown(limit_file.lacks("a limit"));
  if (Amount(*limit) >= node_capacity) return no_pods_limit();
  const auto use_text = use_file.read();
  if (!use_text) return Answer::unknown(use_text.error().message);
  const auto use = parse_use(*use_text);
  if (!use) return Answer::unknown(use_file.lacks("the pods' use"));
  return Level{std::max(Amount(*limit) - Amount(*use), Amount()), Amount(*limit)};
}

// Huge pages are listed only on a host that charges them to the limit.
std::optional<std::int64_t> parse_memory_at_limit(std::string_view stat) {
  const auto memory = parse_pod_memory(stat, {});
  if (!memory) return std::nullopt;
  return (memory->use() + Bytes(parse_keyed_number(stat, "hugetlb").value_or(0))).count();
}

}  // namespace

PodCgroup find_kubepods_cgroup(const HostLayout& host) {
  return find_in_hierarchies(host, find_kubepods_dir)[""];
}

void PodsLimitProbe::search_if_due(const HostLayout& host) {
  const Instant now = monotonic_now();
  if (now < search_due_) return;
  // A copy of a tree may be replaced at any time.
  search_due_ = host.root == "/" || is_live_root(host.root) ? now + kKubepodsSearchPeriod : now;
  const auto open = [](std::optional<Files>& files, const std::string& dir, const char* limit,
                       const char* use) {
    if (dir.empty()) return files.reset();
    if (files && files->limit.path() == join_path(dir, limit)) return;
    files = Files{{join_path(dir, limit), Bytes(32)}, {join_path(dir, use), Bytes(32)}};
  };
  const PodCgroup all = find_kubepods_cgroup(host);
  open(memory_, all.memory_dir, all.unified_dir.empty() ? "memory.limit_in_bytes" : "memory.max",
       "memory.stat");
  open(pids_, all.pids_dir, "pids.max", "pids.current");
}

Reading<Level> PodsLimitProbe::read_memory(const HostLayout& host, Amount node_capacity) {
  search_if_due(host);
  if (!memory_) return no_pods_limit();
  return level_under_limit(memory_->limit, memory_->use, parse_memory_at_limit, node_capacity);
}

Reading<Level> PodsLimitProbe::read_pids(const HostLayout& host, Amount node_capacity) {
  search_if_due(host);
  if (!pids_) return no_pods_limit();
  return level_under_limit(pids_->limit, pids_->use, parse_lone_number, node_capacity);
}

}  // namespace barostat::probes
