// Every tree that is to be measured, and who may write to it. Nothing is walked yet.
#pragma once

#include <array>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "agent/base/reading.h"
#include "probes/disk/ledger.h"
#include "probes/disk/pod_mounts.h"
#include "probes/disk/walk.h"
#include "probes/host_layout.h"

namespace barostat::probes {

struct Site {
  std::string path;        // ready to open
  std::string filesystem;  // MAJOR:MINOR
};

struct FolderSite {
  Site site;
  bool is_image_store = false;
  bool is_leftover = false;  // the volume of a pod that has gone
  Access access;
};

struct DeletedFile {
  std::string filesystem;
  OpenFile file;
};

// All on nodefs or imagefs.
struct Sites {
  std::array<Site, 2> watched;  // nodefs and imagefs; empty for one that is not there
  std::map<std::string, Reading<std::vector<Site>>> pods;  // logs, emptyDirs and layers, by UID
  std::set<std::string> running;                           // the pods that have a cgroup
  std::map<std::string, FolderSite> folders;               // by the host's own path
  std::vector<DeletedFile> deleted;
  Activity activity;
  Landmarks landmarks;
};

// Only a running container names its mounts, which outlive it. So `mounts` holds those found by the
// last call, by UID, and is brought up to date. `earlier_folders` stay apart while they exist.
Sites find_sites(const HostLayout& host, std::map<std::string, PodMounts>& mounts,
                 const std::vector<std::string>& earlier_folders, WalkProgress& progress);

}  // namespace barostat::probes
