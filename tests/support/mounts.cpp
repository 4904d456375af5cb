#include "tests/support/mounts.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sched.h>
#include <sys/mount.h>
#include <unistd.h>

#include <cerrno>

#include "tests/support/wait.h"

namespace barostat::testing {
namespace {

void require_success(int status, const std::string& what) {
  if (status != 0) throw std::runtime_error(errno_error(what).message);
}

}  // namespace

bool enter_private_mounts() {
  static const bool entered =
      unshare(CLONE_NEWNS) == 0 && mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0;
  if (!entered) skip_or_fail("the right to make a mount namespace (root)");
  return entered;
}

ScopedMount::ScopedMount(const std::string& source, std::string folder, const char* type,
                         unsigned long flags, const std::string& options)
    : folder_(std::move(folder)) {
  make_folders(folder_).or_throw();
  require_success(mount(source.c_str(), folder_.c_str(), type, flags, options.c_str()), folder_);
}

ScopedMount::~ScopedMount() { umount2(folder_.c_str(), MNT_DETACH); }

ScopedMount ScopedMount::tmpfs(const std::string& folder, const std::string& options) {
  return {"test", folder, "tmpfs", 0, options};
}

ScopedMount ScopedMount::bind(const std::string& source, const std::string& folder) {
  return {source, folder, nullptr, MS_BIND, ""};
}

ScopedMount ScopedMount::unanswered(const Fd& device, const std::string& folder) {
  return {
      "test", folder, "fuse", 0,
      fmt::format("fd={},rootmode=40000,user_id={},group_id={}", device.get(), getuid(), getgid())};
}

void ScopedMount::set_filesystem_read_only(bool read_only) const {
  const unsigned long flags = read_only ? MS_REMOUNT | MS_RDONLY : MS_REMOUNT;
  require_success(mount(nullptr, folder_.c_str(), nullptr, flags, nullptr), folder_);
}

void ScopedMount::make_view_read_only() const {
  require_success(
      mount(nullptr, folder_.c_str(), nullptr, MS_REMOUNT | MS_BIND | MS_RDONLY, nullptr), folder_);
}

void ScopedMount::fill(const std::string& name) const {
  const Fd file(
      open(join_path(folder_, name).c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
  const std::string block(4096, 'x');
  while (file && write(file.get(), block.data(), block.size()) > 0) {
  }
  require_success(errno == ENOSPC ? 0 : -1, folder_);
}

}  // namespace barostat::testing
