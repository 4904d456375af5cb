#pragma once

#include <map>
#include <string>

#include "agent/base/result.h"
#include "probes/host_layout.h"
#include "probes/host_processes.h"
#include "probes/pod_usage.h"

namespace barostat::probes {

// Each systemd .service and .scope outside the pods' tree, found through nested .slice folders, by
// its path below the top of the hierarchy, such as "system.slice/backup.service". A unit that holds
// the pods' tree is left out. Cheap: it runs every 30 s.
std::map<std::string, PodCgroup> find_service_cgroups(const HostLayout& host);

// Why nothing in it may be killed, as a short clause; empty if it may.
std::string why_untouchable(const HostLayout& host, const PodCgroup& service);

// SIGKILL through a pidfd, after checking why_untouchable again and that the process is still a
// member. Live root only. No fork, no thread. Error.system_code is ENOENT if no process is left,
// and ESRCH if the largest ended just before the signal.
Result<HostProcess> kill_largest_process(const HostLayout& host, const PodCgroup& service,
                                         bool by_threads);

}  // namespace barostat::probes
