// How full the kernel's tables are. Each of these reads one or two small files.
#pragma once

#include <string>

#include "agent/base/reading.h"
#include "probes/kernel_file.h"

namespace barostat::probes {

struct TableUse {
  Amount used;
  Amount limit;  // above zero

  [[nodiscard]] double share() const { return ratio_of(used, limit); }
};

// One of the numbers on a file's only line, counted from 0. Unsupported if there is no such file.
Reading<Amount> read_number(const std::string& path, KeptFiles* kept, std::size_t place = 0);

Reading<TableUse> read_open_files(const std::string& root, KeptFiles* kept);
// Of the reader's network namespace.
Reading<TableUse> read_tracked_connections(const std::string& root, KeptFiles* kept);
// Of a cgroup. Unsupported if it has no limit.
Reading<TableUse> read_tasks(const std::string& pids_dir, KeptFiles* kept);

}  // namespace barostat::probes
