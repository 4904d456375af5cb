#pragma once

#include <memory>
#include <string>

#include "agent/base/filesystem_fault.h"
#include "agent/base/reading.h"
#include "probes/host_layout.h"

namespace barostat::probes {

struct FilesystemSample {
  Reading<Level> bytes;
  Reading<Level> inodes;
  FilesystemFault fault = FilesystemFault::None;
  std::string source;  // the folder, and the mount that it is on
  std::string device;  // MAJOR:MINOR; empty if it is not known
};

// A read may never return, as on a dead NFS mount: give each probe a thread.
class FilesystemProbe {
 public:
  FilesystemProbe(const std::string& root, const HostPath& folder);
  ~FilesystemProbe();

  FilesystemSample read();

 private:
  struct Cache;
  std::unique_ptr<Cache> cache_;
};

}  // namespace barostat::probes
