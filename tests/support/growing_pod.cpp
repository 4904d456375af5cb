#include "tests/support/growing_pod.h"

namespace barostat::testing {

GrowingPod::GrowingPod(const TempDir& host, const FakePod& pod, Bytes from)
    : GrowingPod([&host, pod, from](int step) { pod.set_memory(host, from + mebibytes(step)); }) {}

GrowingPod::GrowingPod(const std::function<void(int)>& set) {
  set(0);
  thread_ = std::jthread([set](const std::stop_token& stop) {
    for (int step = 1; std::this_thread::sleep_for(250ms), !stop.stop_requested(); ++step)
      set(step);
  });
}

}  // namespace barostat::testing
