#include "tests/support/fake_disk.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <filesystem>

namespace barostat::testing {

FakeDisk::FakeDisk(const FakeHost& host, const std::string& options)
    : host_(host), mount_(ScopedMount::tmpfs(host.path("var"), options)) {
  struct stat about {};
  if (stat(host.path("var").c_str(), &about) != 0) throw std::runtime_error("no fake disk");
  device_ = fmt::format("{}:{}", major(about.st_dev), minor(about.st_dev));
  for (const char* folder : {"var/lib/kubelet", "var/lib/containerd", "var/log/journal"}) {
    make_folders(host.path(folder)).or_throw();
  }
  host.write("proc/1/mountinfo",
             fmt::format("1 0 0:1 / / rw - ext4 /dev/root rw\n2 1 {} / /var rw - tmpfs test rw\n",
                         device_));
}

Fd FakeDisk::open_to_append(const std::string& file) const {
  make_folders(parent_folder(host_.path(file))).or_throw();
  return Fd(open(host_.path(file).c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
}

void FakeDisk::append(const Fd& file, Bytes size) {
  if (fallocate(file.get(), 0, lseek(file.get(), 0, SEEK_END), size.count()) != 0) {
    throw std::runtime_error(errno_error("the fake disk").message);
  }
}

void FakeDisk::append(const std::string& file, Bytes size) const {
  append(open_to_append(file), size);
}

void FakeDisk::run(int pid, const std::string& uid, const std::vector<Volume>& volumes) const {
  std::string table = fmt::format("{}0 9 0:5 / / rw - overlay overlay rw\n", pid);
  for (const Volume& volume : volumes) {
    const std::string root = volume.source.substr(std::string_view("/var").size());
    table += fmt::format("{}1 9 {} {} {} {} - tmpfs test rw\n", pid, device_,
                         root.empty() ? "/" : root, volume.mount_point, volume.options);
  }
  host_.write(fmt::format("proc/{}/mountinfo", pid), table);
  host_.write(fmt::format("sys/fs/cgroup/kubepods/besteffort/pod{}/main/cgroup.procs", uid),
              fmt::format("{}\n", pid));
}

void FakeDisk::hand_over(const Fd& file, int pid) const {
  const std::string folder = host_.path(fmt::format("proc/{}/fd", pid));
  make_folders(folder).or_throw();
  std::filesystem::create_symlink(fmt::format("/proc/{}/fd/{}", getpid(), file.get()),
                                  join_path(folder, std::to_string(file.get())));
}

void FakeDisk::set_bytes_written(int pid, Bytes written) const {
  host_.write(fmt::format("proc/{}/io", pid), fmt::format("write_bytes: {}\n", written.count()));
}

}  // namespace barostat::testing
