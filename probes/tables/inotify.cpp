#include "probes/tables/inotify.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/kcmp.h>
#include <linux/nsfs.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <tuple>

#include "agent/base/text.h"
#include "probes/tables/counters.h"
#include "probes/tables/descriptors.h"

namespace barostat::probes {
namespace {

// A proxy may hold a million sockets, and each costs a system call.
constexpr Amount kMostLinksOfProcess(100'000);
// Its line in fdinfo has about 120 on ext4, and more where file handles are longer.
constexpr Bytes kBytesOfListedWatch(256);

bool is_inotify(const Descriptor& descriptor) {
  constexpr std::string_view kTarget = "anon_inode:inotify";
  std::array<char, kTarget.size() + 1> target{};
  return readlinkat(descriptor.folder, descriptor.name, target.data(), target.size()) ==
             std::ssize(kTarget) &&
         target.data() == kTarget;
}

// A child shares its parent's instances, and the kernel counts them once.
class OpenInstances {
 public:
  // False if it has this one already.
  bool add(int pid, std::int64_t number) {
    std::size_t low = 0;
    for (std::size_t high = known_.size(); low < high;) {
      const std::size_t middle = (low + high) / 2;
      const auto [other_pid, other_number] = known_[middle];
      const long order = syscall(SYS_kcmp, pid, other_pid, KCMP_FILE, number, other_number);
      if (order == 0) return false;
      order == 1 ? high = middle : low = middle + 1;
    }
    known_.emplace(known_.begin() + static_cast<std::ptrdiff_t>(low), pid, number);
    return true;
  }

 private:
  std::vector<std::pair<int, std::int64_t>> known_;  // in the order that kcmp gives them
};

// What is used in a user namespace counts against the user who made the outermost one.
std::optional<uid_t> charged_user(const std::string& process_folder) {
  struct stat process {};
  if (stat(process_folder.c_str(), &process) != 0) return std::nullopt;
  uid_t user = process.st_uid;
  Fd space(open((process_folder + "/ns/user").c_str(), O_RDONLY | O_CLOEXEC));
  while (Fd parent{ioctl(space.get(), NS_GET_PARENT)}) {
    ioctl(space.get(), NS_GET_OWNER_UID, &user);
    space = std::move(parent);
  }
  return user;
}

Amount count_watches(const std::string& fdinfo) {
  Amount watches;
  const auto file = open_to_read(fdinfo);
  if (!file) return watches;
  std::ignore = for_each_line(file->get(), fdinfo, kibibytes(4), [&](std::string_view line) {
    if (line.starts_with("inotify ")) watches += Amount(1);
    return Done{};
  });
  return watches;
}

}  // namespace

Reading<InotifyAmounts> read_inotify_limits(const std::string& root) {
  const std::string stem = join_path(root, "proc/sys/fs/inotify/max_user_");
  const Reading<Amount> instances = read_number(stem + "instances", nullptr);
  const Reading<Amount> watches = read_number(stem + "watches", nullptr);
  if (instances && watches) return InotifyAmounts{*instances, *watches};
  return Reading<InotifyAmounts>::absent_like(instances ? watches : instances);
}

InotifyRefusals try_inotify() {
  const Fd instance(inotify_init1(IN_CLOEXEC));
  // EMFILE also means that this process has no descriptor left.
  if (!instance) return {.instances = errno == EMFILE && open_folder("/proc")};
  // A file, since a watch on a folder makes the kernel mark all its entries.
  return {.watches = inotify_add_watch(instance.get(), "/proc/version", IN_DELETE_SELF) < 0 &&
                     errno == ENOSPC};
}

Bytes memory_to_count_watches(const std::string& root, Amount limit) {
  // An instance has one watch at most on an inode, and a watch keeps its inode in memory.
  const Reading<Amount> inodes = read_number(join_path(root, "proc/sys/fs/inode-nr"), nullptr);
  const Amount most =
      std::clamp(inodes ? std::min(*inodes, limit) : limit, Amount(), Amount(INT32_MAX));
  // The buffer doubles until the list fits.
  return Bytes(static_cast<std::int64_t>(
      std::bit_ceil(static_cast<std::uint64_t>((kBytesOfListedWatch * most.count()).count()))));
}

std::vector<InotifyInstance> list_inotify_instances(const std::string& root, bool with_watches) {
  std::vector<InotifyInstance> instances;
  OpenInstances seen;
  for_each_descriptor(root, kMostLinksOfProcess, [&](const Descriptor& one) {
    if (!is_inotify(one) || !seen.add(one.pid, parse_integer(one.name).value_or(-1))) return;
    const std::string folder = join_path(root, fmt::format("proc/{}", one.pid));
    if (const auto user = charged_user(folder)) {
      instances.push_back(
          {one.pid, *user,
           with_watches ? count_watches(folder + "/fdinfo/" + one.name) : Amount()});
    }
  });
  return instances;
}

}  // namespace barostat::probes
