// Who has which file open, and how much each party has written. A party is a pod, by its UID, or
// the host.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "probes/disk/progress.h"
#include "probes/disk/use.h"

namespace barostat::probes {

inline const std::string kHostParty;

struct OpenFile {
  std::string party;  // that writes it, or else holds it; the host's if several do
  int pid = 0;        // one of that party's processes
  std::int64_t mount_id = 0;
  DiskUse use;
  bool deleted = false;
  bool for_writing = false;
};

struct Activity {
  std::map<FileId, OpenFile> files;      // those that are deleted, or open for writing
  std::map<std::string, Bytes> written;  // to any disk, by party; only a change has a meaning
};

// Others' processes can be read only with CAP_SYS_PTRACE.
Activity read_activity(const std::string& root, const std::map<int, std::string>& party_by_pid,
                       WalkProgress& progress);

}  // namespace barostat::probes
