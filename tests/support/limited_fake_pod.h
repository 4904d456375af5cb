#pragma once

#include "tests/support/fake_pods.h"

namespace barostat::testing {

// A Deployment's pod with one container, `main`, and a memory limit, on a fake host of cgroup v2.
struct LimitedFakePod {
  std::string name;
  Bytes limit = mebibytes(200);
  std::string uid = "uid-" + name;

  // Gives a FakePod's manifest this one's limit, owner and container status.
  void describe_in(Json& manifest) const;
  [[nodiscard]] FakePod plain() const { return {name, Qos::Burstable, mebibytes(10), uid}; }
  [[nodiscard]] std::string folder() const { return "sys/fs/cgroup/kubepods/burstable/pod" + uid; }
  [[nodiscard]] std::string container_folder() const {
    return folder() + "/cri-containerd-id-of-" + name + ".scope";
  }
  // To the pod's cgroup and to its container's.
  void write(const TempDir& host, const std::string& file, const std::string& text) const;
  // And its limit.
  void set_memory(const TempDir& host, Bytes anonymous, Bytes page_cache = {}) const;
};

}  // namespace barostat::testing
