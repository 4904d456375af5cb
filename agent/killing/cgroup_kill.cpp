#include "agent/killing/cgroup_kill.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <optional>
#include <set>

#include "agent/base/text.h"
#include "probes/cgroup_tree.h"
#include "probes/features.h"
#include "probes/kernel_file.h"

namespace barostat::killing {
namespace {

// Descriptors held at a time, well within the usual limit of 1024.
constexpr std::size_t kKillBatchSize = 256;
// Each round catches those that were forked during the one before.
constexpr int kMaxKillRounds = 16;

Result<Done> write_cgroup_file(const std::string& path, std::string_view text) {
  const Fd file(open(path.c_str(), O_WRONLY | O_CLOEXEC | O_NOFOLLOW));
  if (!file || write(file.get(), text.data(), text.size()) < 0) return errno_error(path);
  return Done{};
}

// While it lasts the cgroup cannot fork, or a fork bomb would take each PID that a kill frees.
class ForkBan {
 public:
  explicit ForkBan(const std::string& dir) : path_(join_path(dir, "pids.max")) {
    const auto limit = read_file(path_, Bytes(32));
    if (limit && write_cgroup_file(path_, "0")) old_limit_ = *limit;
  }
  ForkBan(const ForkBan&) = delete;
  ~ForkBan() {
    if (!old_limit_.empty()) static_cast<void>(write_cgroup_file(path_, old_limit_));
  }

 private:
  std::string path_;
  std::string old_limit_;
};

// Returns whether it met any process that `signalled` did not have.
Result<bool> kill_new_members(const std::string& dir, std::set<int>& signalled) {
  auto pids = probes::read_tree_members(dir, "cgroup.procs");
  if (!pids) return pids.error();
  if (std::find(pids->begin(), pids->end(), 0) != pids->end()) {
    return Error{printable(dir) + ": its processes are in another PID namespace; use the host's"};
  }
  std::erase_if(*pids, [&](int pid) { return !signalled.insert(pid).second; });
  for (std::span<const int> rest = *pids; !rest.empty();) {
    const std::size_t count = std::min(rest.size(), kKillBatchSize);
    if (const auto sent = kill_members(dir, rest.first(count)); !sent) return sent.error();
    rest = rest.subspan(count);
  }
  return !pids->empty();
}

}  // namespace

Result<Done> check_live_cgroup(const probes::HostLayout& host, const std::string& dir) {
  if (!probes::is_live_root(host.root)) {
    return Error{printable(host.root) + " is not the live host's root, so no process is signalled"};
  }
  const Error refusal{in_quotes(dir) + " is not a cgroup of this host"};
  if (!dir.starts_with(join_path(host.root, "sys/fs/cgroup/")) ||
      dir.find("/..") != std::string::npos)
    return refusal;
  const Fd folder(open(dir.c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  if (!folder) return errno_error(dir);
  if (!probes::is_on_cgroupfs(folder)) return refusal;
  return Done{};
}

// A pidfd names one process for good. If its PID is listed after the open, either that process is
// a member, or it has ended and the signal goes nowhere.
Result<std::size_t> kill_members(const std::string& dir, std::span<const int> pids) {
  std::vector<std::pair<int, Fd>> handles;
  for (const int pid : pids) {
    Fd handle(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
    // EINVAL and ENOENT: the number has passed to a thread.
    if (!handle && errno != ESRCH && errno != EINVAL && errno != ENOENT) {
      return errno_error("pidfd_open for " + dir);
    }
    if (handle) handles.emplace_back(pid, std::move(handle));
  }
  auto members = probes::read_tree_members(dir, "cgroup.procs");
  if (!members) return members.error();
  std::sort(members->begin(), members->end());
  std::size_t killed = 0;
  std::optional<Error> failure;
  for (const auto& [pid, handle] : handles) {
    if (!std::binary_search(members->begin(), members->end(), pid)) continue;
    if (syscall(SYS_pidfd_send_signal, handle.get(), SIGKILL, nullptr, 0) == 0) {
      ++killed;
    } else if (errno != ESRCH) {
      failure = errno_error("SIGKILL for a process in " + dir);
    }
  }
  if (failure) return *failure;
  return killed;
}

Result<Done> kill_cgroup_at_once(const std::string& dir) {
  return write_cgroup_file(join_path(dir, "cgroup.kill"), "1");
}

Result<Done> kill_cgroup_by_signals(const std::string& dir) {
  const ForkBan ban(dir);
  std::set<int> signalled;
  for (int round = 0; round < kMaxKillRounds; ++round) {
    const auto met_any = kill_new_members(dir, signalled);
    // The runtime removes a cgroup as soon as it is empty.
    if (!met_any && (signalled.empty() || is_folder(dir))) return met_any.error();
    if (!met_any || !*met_any) return Done{};
  }
  return Error{printable(dir) + ": new processes appear as fast as they are killed"};
}

}  // namespace barostat::killing
