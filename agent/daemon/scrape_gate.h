#pragma once

#include <mutex>
#include <vector>

#include "agent/base/ip_address.h"
#include "agent/base/units.h"

namespace barostat::daemon {

// Who may scrape the metrics. One thread asks, and another may change the list.
class ScrapeGate {
 public:
  // With none, the site may: loopback, private, shared and link-local addresses, and the networks
  // of the host's own interfaces.
  void allow(std::vector<IpSubnet> subnets);
  bool admits(const IpAddress& client, Instant now);

 private:
  std::mutex mutex_;
  std::vector<IpSubnet> given_;  // under the mutex
  std::vector<IpSubnet> own_networks_;
  Instant own_networks_expire_at_;
};

}  // namespace barostat::daemon
