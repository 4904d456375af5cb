// The daemon's list of pods in the runtime folder: for its next run, and for other commands.
#pragma once

#include <string>
#include <vector>

#include "agent/base/result.h"
#include "agent/model/pod.h"
#include "agent/store/state_file.h"

namespace barostat::store {

Result<std::vector<Pod>> read_pod_copy(const std::string& runtime_dir);
bool has_pod_copy(const std::string& runtime_dir);
StateFile pod_copy_file(std::vector<Pod> pods);

}  // namespace barostat::store
