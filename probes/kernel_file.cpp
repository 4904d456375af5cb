#include "probes/kernel_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

namespace barostat::probes {
namespace {

// cgroup.procs with the kernel's limit of four million PIDs is 32Mi.
constexpr Bytes kMaxKernelFileSize = mebibytes(32);
// The usual 110 pods and the services, and for two meters still well within 1,024 descriptors.
constexpr std::size_t kMostKeptFiles = 192;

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

Fd* KeptFiles::place_for(const std::string& path) {
  if (auto kept = last_round_.extract(path)) {
    return &this_round_.insert(std::move(kept)).position->second;
  }
  return this_round_.size() + last_round_.size() < kMostKeptFiles ? &this_round_[path] : nullptr;
}

void KeptFiles::end_round() { last_round_ = std::exchange(this_round_, {}); }

KernelFile::KernelFile(std::string path, Bytes usual_size)
    : path_(std::move(path)), buffer_(usual_size.count(), '\0') {}

Result<std::string_view> KernelFile::read_keeping(Fd* kept) {
  if (kept != nullptr && *kept) {
    if (auto text = read_from(*kept)) return text;
    *kept = Fd();
  }
  Fd file(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!file) return errno_error(path_);
  auto text = read_from(file);
  if (kept != nullptr && text && (is_on_procfs(file) || is_on_cgroupfs(file)))
    *kept = std::move(file);
  return text;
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
