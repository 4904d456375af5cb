#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "agent/base/json.h"
#include "agent/base/result.h"

namespace barostat::probes {

// Of one range set. Each pod takes an address from every set, so the fullest is what counts.
struct AddressUse {
  std::int64_t used = 0;
  std::int64_t capacity = 0;  // saturates, as for an IPv6 /64
  std::string subnets;        // for people
  std::string lease_folder;
};

// `ipam` is host-local's section of a config, and `leases` are the names in its folder.
Result<AddressUse> fullest_range_set(const Json& ipam, const std::vector<std::string>& leases);

// The "ranges" that flannel hands to host-local, from the text of its subnet file.
Json flannel_ranges(std::string_view subnet_file);

}  // namespace barostat::probes
