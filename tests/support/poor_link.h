#pragma once

#include <atomic>
#include <string>
#include <thread>

#include "agent/base/files.h"
#include "tests/support/temp_dir.h"

namespace barostat::testing {

// A TCP proxy on loopback that stands for the link to an edge site.
class PoorLink {
 public:
  // `server` is as https://127.0.0.1:PORT. Connecting costs a round trip too.
  explicit PoorLink(std::string server, Duration round_trip = {});
  ~PoorLink();

  // A copy of that kubeconfig that goes through this link.
  [[nodiscard]] std::string reroute(const std::string& kubeconfig) const;
  // As when a NAT forgets them: they stay open and carry nothing. New ones work.
  void swallow_open_connections() { swallowed_ = accepted_.load(); }
  // While it is down, new connections are swallowed too.
  void set_down(bool down);

 private:
  void carry(const Fd& near, int number) const;

  const std::string server_;
  const Duration round_trip_;
  const int port_;
  Fd listener_;
  TempDir folder_;
  std::atomic<int> accepted_ = 0;
  std::atomic<int> swallowed_ = 0;  // those up to this number
  std::atomic<bool> closing_ = false;
  std::thread acceptor_;
};

}  // namespace barostat::testing
