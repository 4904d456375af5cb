#pragma once

#include <string>
#include <vector>

#include "agent/cli/manifest_files.h"
#include "agent/model/manifests.h"
#include "agent/model/pod.h"

namespace barostat::cli {

// A workload counts as one pod, with the priority that a PriorityClass in any of the files gives
// it. Unless `node` is empty, pods that are bound to another are left out.
std::vector<Pod> pods_in_manifests(const std::vector<ManifestFile>& files, const std::string& node,
                                   const OnBadItem& skip, std::vector<std::string>& notes);

}  // namespace barostat::cli
