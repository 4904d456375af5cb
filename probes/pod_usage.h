#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "agent/base/reading.h"
#include "agent/base/result.h"
#include "probes/host_layout.h"
#include "probes/kernel_file.h"

namespace barostat::probes {

struct PodMemory {
  Bytes held;         // anonymous, shared or locked: the pages that the kernel cannot drop
  Bytes shared;       // the part of those in tmpfs and shared memory, which outlive the processes
  Bytes kernel;       // that cannot be reclaimed
  Bytes working_set;  // the kubelet's measure
  Bytes swapped;      // and not also in RAM
  Bytes locked{};     // the part of `held` that mlock keeps

  [[nodiscard]] Bytes use() const { return held + kernel; }
};

struct PodPids {
  Amount threads;
  Amount processes;  // the kubelet's measure
};

// The place in the cgroup tree of a pod, a container or a host service.
struct PodCgroup {
  std::string memory_dir;  // empty where the host lacks that controller
  std::string pids_dir;
  std::string unified_dir;            // on cgroup v2, whatever its controllers
  std::vector<PodCgroup> outliers{};  // a pod's containers that lie outside its cgroup
};

// By the pod's UID on the host. Reads only the cgroup tree, which never waits on a disk.
std::map<std::string, PodCgroup> find_pod_cgroups(const HostLayout& host);
// The pod's containers that have a process, by the name of their cgroup, without the sandbox.
std::map<std::string, PodCgroup> find_container_cgroups(const HostLayout& host,
                                                        const PodCgroup& pod);
// These three read one tree, without a pod's outliers.
// The swap and the working set each cost another file. Without it, they are zero.
Reading<PodMemory> read_pod_memory(const PodCgroup& cgroup, bool with_swap = false,
                                   bool with_working_set = true, KeptFiles* kept = nullptr);
Reading<PodPids> read_pod_pids(const PodCgroup& cgroup);
// One small file, where counting processes takes a list from each cgroup of the tree.
Reading<Amount> read_pod_threads(const PodCgroup& cgroup, KeptFiles* kept = nullptr);

}  // namespace barostat::probes
