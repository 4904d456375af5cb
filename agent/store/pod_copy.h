// The daemon's list of pods in the runtime folder: for its next run, and for other commands.
#pragma once

#include <string>
#include <vector>

#include "agent/base/result.h"
#include "agent/model/pod.h"

namespace barostat::store {

Result<std::vector<Pod>> read_pod_copy(const std::string& runtime_dir);
Result<Done> write_pod_copy(const std::string& runtime_dir, const std::vector<Pod>& pods);

}  // namespace barostat::store
