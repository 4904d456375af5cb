#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "agent/base/result.h"
#include "probes/pod_usage.h"

namespace barostat::probes {

// The UID in the name of a pod's cgroup, under either driver. None for any other name.
std::optional<std::string> pod_uid_of_cgroup(std::string_view name);

// The folder whose tree lists the pod's processes; empty if it has none.
const std::string& process_dir_of(const PodCgroup& cgroup);

// `dir` and the cgroups below it, parents first. One that vanishes meanwhile may be left out.
std::vector<std::string> list_cgroup_tree(const std::string& dir);

// The numbers in cgroup.procs, cgroup.threads or tasks: of one cgroup, or of its whole tree. The
// tree's list fails only if no cgroup in it has the file, or one that is still there fails.
Result<std::vector<int>> read_members(const std::string& dir, std::string_view file);
Result<std::vector<int>> read_tree_members(const std::string& dir, std::string_view file);

}  // namespace barostat::probes
