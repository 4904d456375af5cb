// The descriptors that processes hold. These read all of /proc, so keep them off the loop.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "agent/base/units.h"

namespace barostat::probes {

struct Descriptor {
  int pid = 0;
  int folder = -1;             // /proc/PID/fd, open
  const char* name = nullptr;  // its number
};

// Leaves out a process that ends meanwhile or may not be read, and a process's descriptors past
// `most_of_process`. It ends after two million.
void for_each_descriptor(const std::string& root, Amount most_of_process,
                         const std::function<void(const Descriptor&)>& visit);

// By PID.
std::map<int, Amount> count_descriptors(const std::string& root);

}  // namespace barostat::probes
