#pragma once

#include <string>
#include <vector>

#include "agent/base/result.h"
#include "agent/base/units.h"

namespace barostat::probes {

struct HostProcess {
  std::string name;
  std::int64_t pid = 0;
  std::int64_t parent_pid = 0;
  Bytes memory;  // anonymous, shared and swapped
  Amount threads;
  std::string cgroup;  // the text of /proc/PID/cgroup
};

// Each fails with ENOENT or ESRCH once the process has ended. The first leaves `cgroup` empty.
Result<HostProcess> read_host_process(const std::string& root, std::int64_t pid);
Result<std::string> read_process_cgroups(const std::string& root, std::int64_t pid);
Result<std::int64_t> read_oom_score_adj(const std::string& root, std::int64_t pid);

// The processes that are in no pod, less any that end meanwhile. Reads all of /proc, so keep it off
// the loop.
std::vector<HostProcess> list_host_processes(const std::string& root);

}  // namespace barostat::probes
