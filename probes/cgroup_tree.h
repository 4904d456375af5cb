#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "agent/base/result.h"
#include "probes/pod_usage.h"

namespace barostat::probes {

// The UID in the name of a pod's cgroup, under either driver. None for any other name.
std::optional<std::string> pod_uid_of_cgroup(std::string_view name);

// The tops of the pods' trees in the hierarchy that is mounted at `top`.
std::vector<std::string> find_kubepods(const std::string& top, const std::string& cgroup_root);

// Runs a search of one hierarchy in each that the host has, and joins its folders by their keys.
using CgroupDirs = std::map<std::string, std::string>;
using CgroupSearch = CgroupDirs (*)(const std::string& top, const HostLayout& host);
std::map<std::string, PodCgroup> find_in_hierarchies(const HostLayout& host, CgroupSearch search);

// Sorted. None if `dir` has gone.
std::vector<std::string> child_cgroup_names(const std::string& dir);

// The folder whose tree lists the pod's processes; empty if it has none.
const std::string& process_dir_of(const PodCgroup& cgroup);

// `dir` and the cgroups below it, parents first. One that vanishes meanwhile may be left out.
std::vector<std::string> list_cgroup_tree(const std::string& dir);

// The same for a pod, with its outliers.
std::vector<std::string> list_pod_cgroups(const PodCgroup& pod);

// The numbers in cgroup.procs, cgroup.threads or tasks: of one cgroup, or of its whole tree. The
// tree's list fails only if no cgroup in it has the file, or one that is still there fails.
Result<std::vector<int>> read_members(const std::string& dir, std::string_view file);
Result<std::vector<int>> read_tree_members(const std::string& dir, std::string_view file);
// Whether any is listed in `dir` or below it.
bool has_processes(const std::string& dir);

}  // namespace barostat::probes
