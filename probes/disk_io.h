// Who reads and writes which disk, and who waits for it. None of these waits on a disk itself.
#pragma once

#include <map>
#include <string>

#include "agent/base/reading.h"
#include "probes/kernel_file.h"

namespace barostat::probes {

struct IoTotals {
  Bytes read;
  Bytes written;
  Amount operations;

  IoTotals& operator+=(const IoTotals& other);
};

struct DiskTotals {
  std::string name;
  IoTotals io;
  Duration busy{};
};

// These two are by device number, MAJOR:MINOR.
using IoByDevice = std::map<std::string, IoTotals>;
using Disks = std::map<std::string, DiskTotals>;

IoByDevice parse_io_stat(std::string_view text);
Disks parse_diskstats(std::string_view text);

// Empty if it cannot be read. On cgroup v2, the later writing of buffered data counts too.
IoByDevice read_cgroup_io(const std::string& unified_dir);
Disks read_disks(const std::string& root);
// How long any of a cgroup's tasks has waited for I/O.
Reading<Duration> read_io_stall(const std::string& unified_dir, KeptFiles* kept);

}  // namespace barostat::probes
