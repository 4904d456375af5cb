#pragma once

#include <csignal>
#include <optional>
#include <string>

#include "tests/support/control_plane.h"
#include "tests/support/running_daemon.h"
#include "tests/support/wait.h"

namespace barostat::testing {

inline const std::string kStandardMemoryTaint = "node.kubernetes.io/memory-pressure:NoSchedule";
inline const std::string kStandardDiskTaint = "node.kubernetes.io/disk-pressure:NoSchedule";
inline const std::string kStandardPidTaint = "node.kubernetes.io/pid-pressure:NoSchedule";
inline const std::string kNetworkTaint = "node.kubernetes.io/network-unavailable:NoSchedule";
inline const std::string kOwnMemoryTaint = "barostat/memory-pressure:NoSchedule";

// One Node, its fake host, and the daemon on it.
class TaintsTest : public ClusterTest {
 protected:
  void TearDown() override;

  void add_bare_node() const;
  void add_kubelet_node() const;
  void start_as_node(const Arguments& flags = {});
  void start_as_admin(const Arguments& flags = {});
  void press_memory() const { host_.set_memory_available(mebibytes(300)); }
  void relieve_memory() const { host_.set_memory_available(gibibytes(6)); }

  Outcome run_setup(const Arguments& flags = {});
  // The per-node rights with no mutating policy, as on a cluster that has none.
  void install_rights_alone();
  void delete_hold_binding() const;
  // The status update of a kubelet, which rewrites a reason only when the status differs.
  void kubelet_reports(bool memory_pressure = false, Duration ahead = {}) const;
  void set_condition(const std::string& type, const std::string& status,
                     const std::string& reason) const;
  void patch_node(const std::string& patch) const;

  [[nodiscard]] std::string node_path() const { return "/api/v1/nodes/" + node_; }
  [[nodiscard]] std::string field_of(const std::string& type, const std::string& field) const;
  [[nodiscard]] ::testing::AssertionResult taints_become(Arguments expected) const;
  [[nodiscard]] bool taints_stay(const Arguments& expected) const;
  [[nodiscard]] bool status_becomes(const std::string& type, const std::string& status) const;
  [[nodiscard]] bool route_becomes(const std::string& route) const;
  // That of a running daemon. It is the last thing that a start writes.
  [[nodiscard]] bool summary_comes() const;
  [[nodiscard]] bool event_comes(const std::string& reason, const std::string& text) const;
  // From the audit log: barostat's accepted requests, but for dry runs, that name `path_part`.
  [[nodiscard]] int stored_writes(const std::string& path_part = "") const;

  const std::string node_ = unique_name("taints");
  FakeHost host_;
  std::optional<RunningDaemon> daemon_;

 private:
  bool setup_has_run_ = false;
};

// Records every version of a Node from now on.
class TaintWatch {
 public:
  TaintWatch(const ControlPlane& cluster, const std::string& node);
  // The taint keys of each version up to the present one, with a space between them.
  std::vector<std::string> versions();
  // How many of those lack any key that holds `part`.
  int gaps_in(const std::string& part);

 private:
  const ControlPlane& cluster_;
  std::string node_;
  Process kubectl_;
};

}  // namespace barostat::testing
