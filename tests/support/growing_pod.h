#pragma once

#include <functional>
#include <thread>

#include "tests/support/fake_pods.h"

namespace barostat::testing {

// A pod whose use rises for as long as this lives. One that has doubled is then a runaway, which
// does not get a burst's minute. The test sets what the node has left.
class GrowingPod {
 public:
  // Its memory is at `from` when this returns.
  GrowingPod(const TempDir& host, const FakePod& pod, Bytes from);
  // `set` is called with 0, and then with the next number four times a second.
  explicit GrowingPod(const std::function<void(int step)>& set);

 private:
  std::jthread thread_;
};

}  // namespace barostat::testing
