#pragma once

#include <string>

#include "agent/base/reading.h"
#include "probes/cni.h"
#include "probes/cni_ranges.h"

namespace barostat::probes {

// How much of the pods' address range host-local has leased. Reads the disk, so it may block.
class AddressProbe {
 public:
  // Unsupported where the network does not run host-local from the host.
  Reading<AddressUse> read(const std::string& root, const Reading<CniSample>& cni, Instant now);

 private:
  HostLocalConfig counted_;
  Reading<AddressUse> count_;
  Instant recount_at_;
};

}  // namespace barostat::probes
