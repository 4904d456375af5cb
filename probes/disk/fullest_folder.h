// Names the folder that holds most of a filesystem. Each of these walks it.
#pragma once

#include <string>

#include "probes/disk/use.h"
#include "probes/host_layout.h"

namespace barostat::probes {

struct FullFolder {
  std::string path;  // the host's own
  DiskUse use;
};

// `top`, or a folder a few levels below it that has more than half of the one above.
FullFolder find_fullest_folder(const std::string& root, const std::string& top,
                               bool by_inodes = false);

// The same for the fullest of the host's tmpfs mounts. The pods' own volumes are left out.
FullFolder find_fullest_memory_folder(const HostLayout& host);

}  // namespace barostat::probes
