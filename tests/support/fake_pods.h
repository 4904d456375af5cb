#pragma once

#include <string>

#include "agent/base/json.h"
#include "agent/model/pod.h"
#include "tests/support/temp_dir.h"

namespace barostat::testing {

// A pod as a manifest, and as the cgroup v2 folder that it has on a fake host.
struct FakePod {
  std::string name;
  Qos qos = Qos::BestEffort;
  Bytes request = mebibytes(50);  // unless it is BestEffort
  std::string uid = "uid-" + name;

  [[nodiscard]] Json manifest(const std::string& node) const;
  void set_memory(const TempDir& host, Bytes anonymous, Bytes page_cache = {},
                  Bytes shared = {}) const;
  void set_threads(const TempDir& host, int threads) const;
  void end(const TempDir& host) const;
};

}  // namespace barostat::testing
