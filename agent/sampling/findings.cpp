#include "agent/sampling/findings.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include <optional>

#include "agent/base/files.h"
#include "agent/base/text.h"
#include "probes/disk/fullest_folder.h"

namespace barostat::sampling {
namespace {

constexpr double kShortShare = 0.9;

double share_used(std::uint64_t available, std::uint64_t capacity) {
  return capacity == 0 ? 0 : 1 - static_cast<double>(available) / static_cast<double>(capacity);
}

// The runtime keeps each container's state there, so with none left no container starts.
std::optional<Finding> examine_run(const probes::HostLayout& host) {
  const std::string path = join_path(host.root, "run");
  struct statvfs space {};
  if (statvfs(path.c_str(), &space) != 0) return std::nullopt;
  const double bytes = share_used(space.f_bavail, space.f_blocks);
  const double inodes = share_used(space.f_ffree, space.f_files);
  if (std::max(bytes, inodes) < kShortShare) return std::nullopt;
  // As a plain folder of the root filesystem, it is for the disk signals to watch.
  struct stat run {};
  struct stat top {};
  if (stat(path.c_str(), &run) != 0 || stat(host.root.c_str(), &top) != 0 ||
      run.st_dev == top.st_dev) {
    return std::nullopt;
  }
  const bool by_inodes = inodes > bytes;
  const probes::FullFolder folder = probes::find_fullest_folder(host.root, "/run", by_inodes);
  const std::string holder = printable(folder.path);
  const std::string held = by_inodes ? fmt::format("{} files", folder.use.inodes.count())
                                     : format_bytes(folder.use.bytes);
  return Finding{
      "/run",
      fmt::format("/run is {:.0f}% full{}, and no container can start once it is full; {} holds {}",
                  std::max(bytes, inodes) * 100, by_inodes ? " by its inodes" : "", holder, held),
      holder, "delete files there, or enlarge it with `mount -o remount,size=SIZE /run`"};
}

}  // namespace

std::vector<Finding> look_for_findings(const probes::HostLayout& host) {
  std::vector<Finding> findings;
  if (auto finding = examine_run(host)) findings.push_back(std::move(*finding));
  return findings;
}

}  // namespace barostat::sampling
