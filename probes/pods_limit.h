// The kubelet limits the cgroup of all pods to the node's capacity less what is reserved.
#pragma once

#include <optional>
#include <string>

#include "agent/base/reading.h"
#include "probes/kernel_file.h"
#include "probes/pod_usage.h"

namespace barostat::probes {

// The cgroup that holds all pods. Its folders are empty where there is none.
PodCgroup find_kubepods_cgroup(const HostLayout& host);

// Reads only the cgroup tree, which never waits on a disk. For one thread. A level is unsupported
// unless the limit is under `node_capacity`.
class PodsLimitProbe {
 public:
  // Page cache counts as available: the kernel drops it before it kills.
  Reading<Level> read_memory(const HostLayout& host, Amount node_capacity);
  Reading<Level> read_pids(const HostLayout& host, Amount node_capacity);

 private:
  struct Files {
    KernelFile limit;
    KernelFile use;
  };

  void search_if_due(const HostLayout& host);

  std::optional<Files> memory_;
  std::optional<Files> pids_;
  Instant search_due_;
};

}  // namespace barostat::probes
