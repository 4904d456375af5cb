#include "agent/sampling/findings/tables.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "agent/base/text.h"
#include "probes/disk/fullest_folder.h"
#include "probes/tables/conntrack.h"
#include "probes/tables/counters.h"
#include "probes/tables/descriptors.h"

namespace barostat::sampling {
namespace {

double share_used(std::uint64_t available, std::uint64_t capacity) {
  return capacity == 0 ? 0 : 1 - static_cast<double>(available) / static_cast<double>(capacity);
}

}  // namespace

Reading<Fullness> examine_conntrack(const probes::HostLayout& host, probes::KeptFiles& kept) {
  const auto table = probes::read_tracked_connections(host.root, &kept);
  if (!table) return Reading<Fullness>::absent_like(table);
  Fullness fullness{table->share()};
  if (fullness.share < kShortShare) return fullness;
  fullness.shortage = fmt::format(
      "the kernel tracks {} connections of the {} that it may, and drops new ones beyond that",
      table->used.count(), table->limit.count());
  const auto sources = probes::sample_connection_sources(host.root);
  Amount sampled;
  for (const auto& [address, count] : sources) sampled += count;
  for (const auto& [address, count] : sources) {
    const double share = ratio_of(count, sampled);
    fullness.holdings.push_back({.address = address,
                                 .share = share,
                                 .has = fmt::format("opened {:.0f}% of them", share * 100)});
  }
  return fullness;
}

Reading<Fullness> examine_open_files(const probes::HostLayout& host, probes::KeptFiles& kept) {
  const auto table = probes::read_open_files(host.root, &kept);
  if (!table) return Reading<Fullness>::absent_like(table);
  if (table->share() < kShortShare) return Fullness{table->share()};
  const ProcessOwners owners(host);
  std::map<policy::ConsumerId, Amount> held;
  for (const auto& [pid, count] : probes::count_descriptors(host.root))
    held[owners.of(pid)] += count;
  Amount descriptors;
  for (const auto& [consumer, count] : held) descriptors += count;
  return Fullness{table->share(),
                  fmt::format("{} files are open of the {} that the kernel allows, and beyond that "
                              "programs cannot open files",
                              table->used.count(), table->limit.count()),
                  holdings_of(held, std::max(descriptors, table->used))};
}

Reading<Fullness> examine_run(const probes::HostLayout& host) {
  const std::string path = join_path(host.root, "run");
  struct statvfs space {};
  struct stat run {};
  struct stat top {};
  if (statvfs(path.c_str(), &space) != 0 || stat(path.c_str(), &run) != 0 ||
      stat(host.root.c_str(), &top) != 0) {
    return Reading<Fullness>::unknown(errno_error(path).message);
  }
  if (run.st_dev == top.st_dev) {
    return Reading<Fullness>::unsupported("it is a folder of the root filesystem");
  }
  const double bytes = share_used(space.f_bavail, space.f_blocks);
  const double inodes = share_used(space.f_ffree, space.f_files);
  const double share = std::max(bytes, inodes);
  if (share < kShortShare) return Fullness{share};
  const bool by_inodes = inodes > bytes;
  const probes::FullFolder folder = probes::find_fullest_folder(host.root, "/run", by_inodes);
  return Fullness{
      share,
      fmt::format("/run is {:.0f}% full{}, and no container can start once it is full", share * 100,
                  by_inodes ? " by its inodes" : ""),
      {{.consumer = {policy::Kind::Folder, folder.path},
        .share = 1,
        .has = "holds " + (by_inodes ? fmt::format("{} files", folder.use.inodes.count())
                                     : format_bytes(folder.use.bytes))}}};
}

Reading<Fullness> examine_tasks(const std::map<std::string, probes::PodCgroup>& units,
                                probes::KeptFiles& kept) {
  auto fullest =
      Reading<Fullness>::unsupported("neither the runtime nor the kubelet has a TasksMax");
  for (const auto& [path, cgroup] : units) {
    if (cgroup.pids_dir.empty()) continue;
    const auto tasks = probes::read_tasks(cgroup.pids_dir, &kept);
    if (!tasks || (fullest && fullest->share >= tasks->share())) continue;
    fullest = Fullness{tasks->share()};
    if (tasks->share() < kShortShare) continue;
    fullest = Fullness{
        tasks->share(),
        "a service of the node is near its TasksMax, beyond which it cannot start a process or a "
        "thread",
        {{.consumer = {policy::Kind::Service, path},
          .share = 1,
          .has = fmt::format("has {} tasks of {}", tasks->used.count(), tasks->limit.count())}}};
  }
  return fullest;
}

}  // namespace barostat::sampling
