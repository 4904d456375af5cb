#pragma once

#include <string>

#include "agent/base/files.h"

namespace barostat::testing {

// Moves this process, and the children that it starts from now on, into a mount namespace of its
// own. If that is not permitted it skips the test and returns false.
[[nodiscard]] bool enter_private_mounts();

// A mount that goes with the object. Each makes its folder, and throws on failure.
class ScopedMount {
 public:
  static ScopedMount tmpfs(const std::string& folder, const std::string& options);
  static ScopedMount bind(const std::string& source, const std::string& folder);
  // Like a dead NFS server: calls wait, and only a fatal signal ends them, until `device` (an open
  // /dev/fuse that nobody reads) is closed.
  static ScopedMount unanswered(const Fd& device, const std::string& folder);
  ScopedMount(const ScopedMount&) = delete;
  ~ScopedMount();

  void set_filesystem_read_only(bool read_only) const;
  // This mount alone, as ProtectSystem=strict does.
  void make_view_read_only() const;
  // Writes the file `name` until no byte is left.
  void fill(const std::string& name = "filler") const;

 private:
  ScopedMount(const std::string& source, std::string folder, const char* type, unsigned long flags,
              const std::string& options);

  std::string folder_;
};

}  // namespace barostat::testing
