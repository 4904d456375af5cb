#pragma once

#include "agent/base/units.h"
#include "tests/support/temp_dir.h"

namespace barostat::testing {

// A healthy 8Gi kubeadm node with cgroup v2, as a folder for --host-root.
class FakeHost : public TempDir {
 public:
  FakeHost();

  void set_memory_available(Bytes available) const;
  void set_threads(int threads) const;  // of 32768
  void set_cni_plugin_present(bool present) const;
  void lease_addresses(int count) const;  // of 10; before this the CNI config names no range
};

}  // namespace barostat::testing
