#pragma once

#include <set>
#include <string>
#include <thread>
#include <vector>

#include "agent/daemon/journal.h"
#include "agent/daemon/services.h"
#include "agent/daemon/worker.h"
#include "agent/policy/network_proof.h"

namespace barostat::daemon {

// This node's unfinished pods. A copy in the runtime folder stands in until the first list, so that
// a restart while the API server is away leaves the node guarded.
class PodCache {
 public:
  using OnKubeletEviction = std::function<void(const PodRef&, const std::string& message)>;

  // Both functions run on the loop.
  PodCache(const Services& services, Task on_change, OnKubeletEviction on_kubelet_eviction);
  // Stops the client.
  ~PodCache();

  [[nodiscard]] const std::vector<Pod>& pods() const { return pods_; }
  // In this run.
  [[nodiscard]] bool listed() const { return listed_; }
  [[nodiscard]] const std::optional<policy::AddressedPod>& last_addressed() const {
    return last_addressed_;
  }
  // Takes a pod that was read apart from the watch, unless it has gone since.
  void refresh(Pod pod);

 private:
  void follow();
  void replace(std::vector<Pod> pods);
  void put(Pod pod);
  void drop(const PodRef& pod);
  void tell_of_eviction(const PodRef& pod, const std::string& message) const;
  void warn_of_slips();
  void changed();
  void save();

  EventLoop& loop_;
  client::ApiClient& client_;
  FolderStore& runtime_;
  Task on_change_;
  OnKubeletEviction on_kubelet_eviction_;
  std::vector<Pod> pods_;  // by namespace and name
  bool listed_ = false;
  std::set<std::string> slips_;  // that were warned of
  std::optional<policy::AddressedPod> last_addressed_;
  Timer save_timer_;
  bool save_pending_ = false;
  std::thread thread_;
};

}  // namespace barostat::daemon
