#pragma once

#include <string>
#include <vector>

#include "tests/support/fake_host.h"
#include "tests/support/mounts.h"

namespace barostat::testing {

// A tmpfs as the /var of a fake host, with mount tables that say so. Its folders take no blocks, so
// with files of whole pages the sums are exact. Needs enter_private_mounts().
class FakeDisk {
 public:
  FakeDisk(const FakeHost& host, const std::string& options);

  // Paths are the fake host's own. A file is made, or made longer.
  void append(const std::string& file, Bytes size) const;
  [[nodiscard]] Fd open_to_append(const std::string& file) const;
  static void append(const Fd& file, Bytes size);

  struct Volume {
    std::string source;
    std::string options = "rw";
    std::string mount_point = "/data";
  };
  // A process in that pod, with those mounts.
  void run(int pid, const std::string& uid, const std::vector<Volume>& volumes = {}) const;
  // That process now holds our descriptor, as one for writing.
  void hand_over(const Fd& file, int pid) const;
  void set_bytes_written(int pid, Bytes written) const;

  [[nodiscard]] const ScopedMount& mount() const { return mount_; }

 private:
  const FakeHost& host_;
  ScopedMount mount_;
  std::string device_;
};

}  // namespace barostat::testing
