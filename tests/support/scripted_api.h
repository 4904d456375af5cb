#pragma once

#include "agent/base/json.h"
#include "tests/support/loopback_server.h"

namespace barostat::testing {

// Just enough of an API server, with one Node called `edge`, for the faults that the real one will
// not produce on demand. The Node has no kubelet, and someone else's taint.
class ScriptedApi {
 public:
  static constexpr const char* kForeignTaint = "example.test/foreign";

  // Returns true if it has dealt with the request.
  using Fault = std::function<bool(const SeenRequest&, const Peer&)>;

  explicit ScriptedApi(Json pods = Json::array());

  // Also cuts the watches that are open. An empty fault ends the last.
  void set_fault(Fault fault);
  // Watch events then come a byte at a time.
  void dribble() { dribbling_ = true; }
  void set_annotation(const std::string& key, const std::string& value);

  [[nodiscard]] std::vector<std::string> taint_keys() const;  // sorted
  [[nodiscard]] int evictions() const { return evictions_; }
  [[nodiscard]] int open_watches() const { return open_watches_; }
  [[nodiscard]] const LoopbackServer& server() const { return server_; }

 private:
  void answer(const SeenRequest& request, const Peer& peer);
  void stream(const SeenRequest& request, const Peer& peer, int fault_number);
  std::pair<int, Json> patch(const SeenRequest& request);
  void store(Json node);

  mutable std::mutex mutex_;
  Json node_;
  const Json pods_;
  Fault fault_;
  std::atomic<int> faults_set_{0};
  std::atomic<int> evictions_{0};
  std::atomic<int> open_watches_{0};
  std::atomic<bool> dribbling_{false};
  LoopbackServer server_;  // last, so that its threads end first
};

}  // namespace barostat::testing
