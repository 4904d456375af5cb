#include "probes/cgroup_tree.h"

#include <dirent.h>

#include <algorithm>
#include <cerrno>
#include <memory>

#include "agent/base/text.h"
#include "probes/features.h"
#include "probes/kernel_file.h"
#include "probes/outliers.h"
#include "probes/proc_text.h"

namespace barostat::probes {
namespace {

// A pod has a handful. One that was given its own tree can make them without end.
constexpr std::size_t kMaxCgroupsInPod = 4096;

// Where the cgroupfs driver and the systemd driver put "kubepods" below a cgroup root.
std::vector<std::string> kubepods_places(const std::string& top, std::string_view cgroup_root) {
  std::string systemd_dir = top;
  std::string prefix;
  for (std::string_view step : split(cgroup_root, '/')) {
    if (step.empty()) continue;
    if (step.ends_with(".slice")) {
      prefix = std::string(step.substr(0, step.rfind('.')));
    } else {
      std::string escaped(step);
      std::replace(escaped.begin(), escaped.end(), '-', '_');
      prefix += escaped;
    }
    systemd_dir = join_path(systemd_dir, prefix).append(".slice");
    prefix += '-';
  }
  std::vector<std::string> places{join_path(join_path(top, cgroup_root), "kubepods"),
                                  join_path(systemd_dir, prefix + "kubepods.slice")};
  std::erase_if(places, [](const std::string& place) { return !is_folder(place); });
  return places;
}

bool is_qos_cgroup(std::string_view name) {
  return name == "burstable" || name == "besteffort" ||
         name.ends_with("kubepods-burstable.slice") || name.ends_with("kubepods-besteffort.slice");
}

void collect_pod_dirs(const std::string& parent, CgroupDirs& dirs) {
  for (const std::string& name : child_cgroup_names(parent)) {
    const std::string dir = join_path(parent, name);
    if (is_qos_cgroup(name)) {
      collect_pod_dirs(dir, dirs);
    } else if (const auto uid = pod_uid_of_cgroup(name)) {
      // A change of driver leaves an empty twin behind.
      if (!dirs.contains(*uid) || has_processes(dir)) dirs[*uid] = dir;
    }
  }
}

CgroupDirs find_pod_dirs(const std::string& top, const HostLayout& host) {
  CgroupDirs dirs;
  for (const std::string& place : find_kubepods(top, host.cgroup_root))
    collect_pod_dirs(place, dirs);
  return dirs;
}

}  // namespace

std::vector<std::string> child_cgroup_names(const std::string& dir) {
  std::vector<std::string> names;
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir(dir.c_str()), closedir);
  while (const dirent* entry = folder ? readdir(folder.get()) : nullptr) {
    const std::string_view name = entry->d_name;
    if (name == "." || name == "..") continue;
    if (entry->d_type == DT_DIR ||
        (entry->d_type == DT_UNKNOWN && is_folder(join_path(dir, name)))) {
      names.emplace_back(name);
    }
  }
  std::sort(names.begin(), names.end());
  return names;
}

// The config may not tell the truth about the driver or the root, so the tree decides.
std::vector<std::string> find_kubepods(const std::string& top, const std::string& cgroup_root) {
  auto places = kubepods_places(top, cgroup_root);
  if (places.empty()) places = kubepods_places(top, "");
  if (!places.empty()) return places;
  for (const std::string& name : child_cgroup_names(top)) {
    for (std::string& place : kubepods_places(top, name)) places.push_back(std::move(place));
  }
  return places;
}

std::optional<std::string> pod_uid_of_cgroup(std::string_view name) {
  constexpr std::string_view kSlice = ".slice";
  constexpr std::string_view kPod = "pod";
  const bool systemd = name.ends_with(kSlice);
  if (systemd) {
    const auto kubepods = name.find("kubepods-");
    const auto pod = name.find("-pod", kubepods);
    if (pod == std::string_view::npos) return std::nullopt;
    name = name.substr(pod + 1, name.size() - kSlice.size() - pod - 1);
  }
  if (!name.starts_with(kPod) || name == kPod) return std::nullopt;
  std::string uid(name.substr(kPod.size()));
  if (systemd) std::replace(uid.begin(), uid.end(), '_', '-');
  return uid;
}

std::map<std::string, PodCgroup> find_in_hierarchies(const HostLayout& host, CgroupSearch search) {
  const CgroupMounts mounts = find_cgroup_mounts(host.root);
  const auto dirs_below = [&](const std::string& top) {
    return top.empty() ? CgroupDirs() : search(top, host);
  };
  std::map<std::string, PodCgroup> found;
  if (mounts.version == CgroupVersion::V2) {
    for (const auto& [key, dir] : dirs_below(mounts.unified_dir)) {
      found[key] = {mounts.memory_dir.empty() ? "" : dir, mounts.pids_dir.empty() ? "" : dir, dir};
    }
    return found;
  }
  for (const auto& [key, dir] : dirs_below(mounts.memory_dir)) found[key].memory_dir = dir;
  for (const auto& [key, dir] : dirs_below(mounts.pids_dir)) found[key].pids_dir = dir;
  return found;
}

std::map<std::string, PodCgroup> find_pod_cgroups(const HostLayout& host) {
  auto pods = find_in_hierarchies(host, find_pod_dirs);
  add_outliers(host, pods);
  return pods;
}

const std::string& process_dir_of(const PodCgroup& cgroup) {
  if (!cgroup.unified_dir.empty()) return cgroup.unified_dir;
  return cgroup.pids_dir.empty() ? cgroup.memory_dir : cgroup.pids_dir;
}

std::vector<std::string> list_cgroup_tree(const std::string& dir) {
  std::vector<std::string> tree{dir};
  for (std::size_t next = 0; next < tree.size() && tree.size() < kMaxCgroupsInPod; ++next) {
    for (const std::string& name : child_cgroup_names(tree[next])) {
      tree.push_back(join_path(tree[next], name));
    }
  }
  return tree;
}

std::vector<std::string> list_pod_cgroups(const PodCgroup& pod) {
  std::vector<std::string> all = list_cgroup_tree(process_dir_of(pod));
  for (const PodCgroup& outlier : pod.outliers) {
    std::ranges::move(list_cgroup_tree(process_dir_of(outlier)), std::back_inserter(all));
  }
  return all;
}

Result<std::vector<int>> read_members(const std::string& dir, std::string_view file) {
  KernelFile list(join_path(dir, file), kibibytes(1));
  const auto text = list.read();
  if (!text) return text.error();
  if (auto pids = parse_pid_list(*text)) return std::move(*pids);
  return Error{list.lacks("a list of PIDs")};
}

Result<std::vector<int>> read_tree_members(const std::string& dir, std::string_view file) {
  std::vector<int> all;
  bool any_listed = false;
  for (const std::string& cgroup : list_cgroup_tree(dir)) {
    auto members = read_members(cgroup, file);
    if (members) {
      all.insert(all.end(), members->begin(), members->end());
      any_listed = true;
      continue;
    }
    // ENODEV: removed after the open. EOPNOTSUPP: threaded, so its parent lists its processes.
    const int code = members.error().system_code;
    if (code != ENOENT && code != ENODEV && code != EOPNOTSUPP) return members;
  }
  if (!any_listed)
    return Error{printable(join_path(dir, file)) + ": No such file or directory", ENOENT};
  return all;
}

bool has_processes(const std::string& dir) {
  const auto members = read_tree_members(dir, "cgroup.procs");
  return members && !members->empty();
}

}  // namespace barostat::probes
