#pragma once

#include <span>
#include <string>

namespace barostat::probes {

// Whether a child of a pod's cgroup that has these processes is a sandbox or a monitor (pause,
// conmon).
bool is_sandbox(const std::string& root, std::span<const int> members);

}  // namespace barostat::probes
