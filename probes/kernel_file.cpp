#include "probes/kernel_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <cerrno>

namespace barostat::probes {
namespace {

// cgroup.procs with the kernel's limit of four million PIDs is 32Mi.
constexpr Bytes kMaxKernelFileSize = mebibytes(32);

Fd open_kernel_file(const std::string& path) {
  return Fd(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
}

long filesystem_magic(const Fd& file) {
  struct statfs about {};
  return fstatfs(file.get(), &about) == 0 ? static_cast<long>(about.f_type) : 0;
}

}  // namespace

bool is_on_procfs(const Fd& file) { return filesystem_magic(file) == PROC_SUPER_MAGIC; }

bool is_on_cgroupfs(const Fd& file) {
  const long magic = filesystem_magic(file);
  return magic == CGROUP_SUPER_MAGIC || magic == CGROUP2_SUPER_MAGIC;
}

KernelFile::KernelFile(std::string path, Bytes usual_size)
    : path_(std::move(path)), buffer_(usual_size.count(), '\0') {}

Result<std::string_view> KernelFile::read() {
  if (kept_open_) {
    if (auto text = read_from(kept_open_)) return text;
    kept_open_ = Fd();
  }
  Fd file = open_kernel_file(path_);
  if (!file) return errno_error(path_);
  auto text = read_from(file);
  if (text && (is_on_procfs(file) || is_on_cgroupfs(file))) kept_open_ = std::move(file);
  return text;
}

Result<std::string_view> KernelFile::read_once() {
  const Fd file = open_kernel_file(path_);
  return file ? read_from(file) : errno_error(path_);
}

Result<std::string_view> KernelFile::read_from(const Fd& file) {
  std::size_t size = 0;
  while (true) {
    if (size == buffer_.size()) {
      if (Bytes(static_cast<std::int64_t>(size)) >= kMaxKernelFileSize) {
        return Error{path_ + ": larger than the kernel would make it", EFBIG};
      }
      buffer_.resize(2 * size + 1);
    }
    const ssize_t count =
        pread(file.get(), buffer_.data() + size, buffer_.size() - size, static_cast<off_t>(size));
    if (count == 0) return std::string_view(buffer_.data(), size);
    if (count < 0 && errno != EINTR) return errno_error(path_);
    if (count > 0) size += count;
  }
}

std::string KernelFile::lacks(std::string_view what) const {
  return fmt::format("{}: cut short or malformed: cannot read {}", path_, what);
}

}  // namespace barostat::probes
