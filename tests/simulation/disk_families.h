// The kinds of trouble on a disk, with barostat's threshold where `doctor` advises it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace barostat::testing {

struct DiskTrial;

struct DiskFamily {
  const char* name;
  const char* who_may_go;
  double target_percent;  // of nodes that may fail
  void (*play)(DiskTrial&);
};

const std::vector<DiskFamily>& all_disk_families();

// A line for each node that loses what may not go, or that a writer takes down to the kubelet's
// threshold.
std::vector<std::string> play_disks(const DiskFamily& family, std::uint64_t first_seed, int nodes);

}  // namespace barostat::testing
