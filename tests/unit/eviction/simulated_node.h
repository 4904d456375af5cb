#pragma once

#include <functional>
#include <string>
#include <vector>

#include "agent/policy/eviction/evictor.h"
#include "agent/policy/pressure.h"

namespace barostat::testing {

// Use in MiB, or in plain numbers for PIDs and inodes, by the seconds since the container started.
using Curve = std::function<double(double)>;

Curve steady(double level);
// Stands at `from`, then grows from `start` on until it reaches `to`.
Curve ramp(double from, double per_second, double start = 5, double to = 1e12);
Curve swinging(double level, double period, double phase);

struct SimulatedPod {
  std::string name;
  Curve use;
  Qos qos = Qos::BestEffort;
  double request = 0;
  Protection protection = Protection::None;
  std::string owner;
  bool comes_back = false;  // as a DaemonSet's pod does, with a new UID
  bool has_budget = false;
  bool shared = false;  // its memory is in a tmpfs
  std::chrono::seconds grace = 30s;
  bool ignores_sigterm = false;
};

struct Deed {
  policy::Action action;
  double at = 0;
};

// A node, its kubelet and its API server, around the real pressure, pacing and eviction policies.
class SimulatedNode {
 public:
  // `room` is what is available with no pod.
  SimulatedNode(double capacity, double room, const std::vector<SimulatedPod>& pods,
                Signal signal = Signal::MemoryAvailable);

  void give_threshold(double value, bool hard = true, Duration grace = {});
  // Ends early if the node runs out of memory or PIDs, or once `done` says so.
  void run(double seconds, const std::function<bool()>& done = {});
  void restart_barostat();
  void start_terminating(const std::string& name, std::chrono::seconds grace);

  [[nodiscard]] double available() const;
  [[nodiscard]] double seconds() const { return seconds_; }
  // "evict NAME, kill NAME", in order.
  [[nodiscard]] std::string story() const;
  // The node survived, and every deed was against that pod.
  [[nodiscard]] bool only_lost(const std::string& name) const;
  [[nodiscard]] bool held_for(policy::Hold hold) const;

  policy::PressureSettings pressure_settings;
  policy::EvictionSettings eviction_settings;
  policy::Powers powers;
  Curve host_use = steady(0);
  std::function<double()> stall_share = [] { return 0.0; };
  double unusable = 0;  // for PIDs it starts at 300, as where pid_max is the limit
  bool api_up = true;
  bool readable = true;
  bool read_only = false;
  double api_seconds = 0.05;
  double kubelet_seconds = 1.2;      // from an accepted eviction to the end of the pod
  double freeing_seconds = 0.05;     // from its end until its cgroup is empty
  double showing_seconds = 0;        // from then until the signal shows it
  double shortest_step_seconds = 0;  // while no threshold is crossed

  bool ran_out = false;
  std::vector<Deed> deeds;
  std::vector<policy::Inaction> inactions;
  int looks = 0;

 private:
  struct Life {
    SimulatedPod spec;
    double started_at = 0;
    std::optional<double> ends_at;    // by a kill or an eviction
    std::optional<double> leaves_at;  // the API
    int generation = 0;
  };
  struct Request {
    policy::Action action;
    double answered_at = 0;
  };

  [[nodiscard]] Instant now() const;
  [[nodiscard]] Amount amount(double value) const;
  [[nodiscard]] double use_of(const Life& life, double lag) const;
  [[nodiscard]] std::size_t index_of(const std::string& name) const;
  double step();
  policy::Pressure judge();
  void run_kubelet();
  void answer();
  void carry_out(const policy::Action& action);

  Signal signal_;
  double capacity_;
  double room_;
  std::vector<Life> lives_;
  std::vector<Pod> pods_;  // beside lives_; `finished` once gone
  double seconds_ = 0;
  double stalled_seconds_ = 0;
  bool under_threshold_ = false;
  Readings readings_;
  policy::PressureState pressure_state_;
  policy::Evictor evictor_{{}};
  std::optional<Request> request_;
};

}  // namespace barostat::testing
