// Gives each byte and inode of nodefs and imagefs to a pod, a folder or the rest. Pods' files and
// small volumes are always walked; other folders only to explain a change in the rest.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "agent/base/reading.h"
#include "probes/disk/ledger.h"
#include "probes/disk/pod_mounts.h"
#include "probes/host_layout.h"

namespace barostat::probes {

struct FolderUse {
  std::string path;  // the host's own
  bool is_image_store = false;
  Reading<TreeUse> tree;
  std::map<std::string, DiskUse> shares;  // by party
  std::string writer;                     // the UID behind its latest growth; empty for none
};

struct FilesystemUse {
  // What ending each would free, by UID: logs, emptyDirs, writable layers and deleted files.
  std::map<std::string, Reading<TreeUse>> pods;
  std::vector<FolderUse> folders;          // volumes too
  std::map<std::string, DiskUse> deleted;  // held open on the host, by the name of the process
  DiskUse rest;
};

enum Filesystem : std::size_t { kNodefs, kImagefs };

struct DiskSurvey {
  std::array<FilesystemUse, 2> filesystems;  // equal where the two are one
  Duration time_for_pods{};
  // A change is unexplained, and a folder that may hold it can be walked again then.
  std::optional<Instant> unsettled_until;
};

struct FolderRecord {
  Ledger ledger;
  bool partial = false;
  std::string trouble = "it has not been walked yet";
  std::optional<DiskUse> rest_then;  // when it was last walked; none if it must be
  Instant walked_at;
  Duration took{};
  int changes = 0;
};

// What one survey leaves for the next.
struct SurveyMemory {
  std::map<std::string, PodMounts> mounts;  // by UID
  std::map<std::string, FolderRecord> folders;
  std::array<std::optional<DiskUse>, 2> rests;
  std::array<Ledger, 2> unreached;  // the pods' shares in those
};

struct SurveyPace {
  DiskUse step;  // a smaller change needs no explanation
  bool hurried = false;
};

// May block, and on a dead mount for good.
DiskSurvey survey_disks(const HostLayout& host, SurveyPace pace, SurveyMemory& memory,
                        WalkProgress& progress);

}  // namespace barostat::probes
