// The probes of the findings that need no memory of their own.
#pragma once

#include "agent/sampling/findings/shortage.h"
#include "probes/host_services.h"

namespace barostat::sampling {

Reading<Fullness> examine_conntrack(const probes::HostLayout& host, probes::KeptFiles& kept);
Reading<Fullness> examine_open_files(const probes::HostLayout& host, probes::KeptFiles& kept);
Reading<Fullness> examine_run(const probes::HostLayout& host);
// Of the unit that is nearest to its TasksMax.
Reading<Fullness> examine_tasks(const std::map<std::string, probes::PodCgroup>& units,
                                probes::KeptFiles& kept);

}  // namespace barostat::sampling
