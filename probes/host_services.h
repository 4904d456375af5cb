#pragma once

#include <map>
#include <optional>
#include <string>

#include "agent/base/result.h"
#include "probes/host_layout.h"
#include "probes/host_processes.h"
#include "probes/pod_usage.h"

namespace barostat::probes {

bool is_unit_name(std::string_view name);
bool names_pods_tree(std::string_view path);

// Each systemd .service and .scope outside the pods' tree, found through nested .slice folders, by
// its path below the top of the hierarchy, such as "system.slice/backup.service". A unit that holds
// the pods' tree is left out. Cheap: it runs every 30 s.
std::map<std::string, PodCgroup> find_service_cgroups(const HostLayout& host);

// The innermost unit that holds the process with that folder under /proc, by its cgroup's path.
std::optional<std::pair<std::string, PodCgroup>> find_unit_of_process(
    const std::string& root, const std::string& process_folder);

// Why nothing in it may be killed, as a short clause; empty if it may.
std::string why_untouchable(const HostLayout& host, const PodCgroup& service);

}  // namespace barostat::probes
