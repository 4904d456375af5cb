#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "agent/base/reading.h"
#include "agent/base/result.h"
#include "probes/host_layout.h"

namespace barostat::probes {

struct PodMemory {
  Bytes anonymous;
  Bytes shared;       // tmpfs and shared memory, which outlive the processes
  Bytes kernel;       // that cannot be reclaimed
  Bytes working_set;  // the kubelet's measure
};

struct PodPids {
  Amount threads;
  Amount processes;  // the kubelet's measure
};

// A pod's place in the cgroup tree.
struct PodCgroup {
  std::string memory_dir;  // empty where the host lacks that controller
  std::string pids_dir;
  std::string unified_dir;  // on cgroup v2, whatever its controllers
};

// By the pod's UID on the host. Reads only the cgroup tree, which never waits on a disk.
std::map<std::string, PodCgroup> find_pod_cgroups(const HostLayout& host);
Reading<PodMemory> read_pod_memory(const PodCgroup& cgroup);
Reading<PodPids> read_pod_pids(const PodCgroup& cgroup);

// Needs no fork and no thread. Refuses under a root that is not the live host's.
Result<Done> kill_pod_cgroup(const HostLayout& host, const PodCgroup& cgroup);

struct DiskUse {
  Bytes bytes;
  Amount inodes;
};

// Each is what lies on that filesystem, so the two are equal where there is only one.
struct PodDisk {
  DiskUse nodefs;
  DiskUse imagefs;
  bool partial = false;  // the walk hit its bound: the pod holds this much at least
};

// Their paths, by the pod's UID. Only a running container names its layer, which outlives it.
using WritableLayers = std::map<std::string, std::set<std::string>>;

// Logs, emptyDirs and writable layers of each pod that has a cgroup or a folder, by UID. Walks the
// disk, so it may block. `layers` holds those found by the last call, and is brought up to date.
std::map<std::string, Reading<PodDisk>> measure_pod_disks(const HostLayout& host,

                                                          WritableLayers& layers);

}  // namespace barostat::probes
