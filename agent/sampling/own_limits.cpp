#include "agent/sampling/own_limits.h"

#include <sys/stat.h>

#include "agent/sampling/usage_meter.h"
#include "probes/cgroup_tree.h"
#include "probes/features.h"
#include "probes/memory.h"
#include "probes/outliers.h"
#include "probes/own_limits.h"
#include "probes/pods_limit.h"

namespace barostat::sampling {
namespace {

void add_oom_counts(const std::string& dir, policy::OomCounts& counts) {
  const probes::OomCounters counters = probes::read_oom_counters(dir);
  counts.processes += Amount(counters.processes_killed);
  counts.groups += Amount(counters.groups_killed);
  counts.limits_met += Amount(counters.limits_met);
}

policy::CgroupOoms read_cgroup_ooms(const std::string& dir) {
  policy::CgroupOoms ooms{.limit = probes::read_memory_limit(dir).if_known()};
  add_oom_counts(dir, ooms.counts);
  return ooms;
}

// A container's cgroup counts though it has no process left.
policy::ConsumerOoms read_consumer_ooms(const probes::PodCgroup& cgroup, bool is_pod) {
  policy::ConsumerOoms ooms{read_cgroup_ooms(cgroup.memory_dir)};
  struct stat folder {};
  if (::stat(cgroup.memory_dir.c_str(), &folder) == 0) ooms.inode = folder.st_ino;
  if (!is_pod) return ooms;
  for (const std::string& name : probes::child_cgroup_names(cgroup.memory_dir)) {
    ooms.containers[name] = read_cgroup_ooms(join_path(cgroup.memory_dir, name));
  }
  for (const probes::PodCgroup& outlier : cgroup.outliers) {
    ooms.containers[probes::container_name_of(outlier)] = read_cgroup_ooms(outlier.memory_dir);
    add_oom_counts(outlier.memory_dir, ooms.whole.counts);
  }
  return ooms;
}

policy::LimitHits read_hits_and_limit(const std::string& dir) {
  return {Amount(probes::read_limit_hits_in(dir)), probes::read_memory_limit(dir).if_known()};
}

}  // namespace

policy::OomCensus take_oom_census(const probes::HostLayout& host, Amount processes_killed) {
  const probes::CgroupMounts mounts = probes::find_cgroup_mounts(host.root);
  policy::OomCensus census{
      .counts_limits = mounts.version == probes::CgroupVersion::V2 && !mounts.memory_dir.empty(),
      .counts_strangers = probes::has_guests_meminfo(host.root),
      .pods_limit_met =
          Amount(probes::read_own_limits_met(probes::find_kubepods_cgroup(host).memory_dir))};
  for (const auto& [id, cgroup] : find_consumer_cgroups(host)) {
    census.consumers[id] = read_consumer_ooms(cgroup, id.kind == policy::Kind::Pod);
  }
  if (census.counts_limits) {
    // The root has no counters of its own.
    for (const std::string& name : probes::child_cgroup_names(mounts.memory_dir)) {
      add_oom_counts(join_path(mounts.memory_dir, name), census.all);
    }
  }
  census.all.processes = processes_killed;
  return census;
}

std::map<std::string, policy::PodStall> read_pod_stalls(const probes::HostLayout& host,
                                                        probes::StallTotals& totals) {
  std::map<std::string, policy::PodStall> stalls;
  for (const auto& [uid, cgroup] : probes::find_pod_cgroups(host)) {
    const auto total = totals.read_if_risen(cgroup.unified_dir);
    if (!total) continue;
    policy::PodStall& stall =
        stalls[uid] = {*total, {{"", read_hits_and_limit(cgroup.unified_dir)}}};
    for (const std::string& name : probes::child_cgroup_names(cgroup.unified_dir)) {
      stall.limit_hits[name] = read_hits_and_limit(join_path(cgroup.unified_dir, name));
    }
  }
  totals.end_round();
  return stalls;
}

}  // namespace barostat::sampling
