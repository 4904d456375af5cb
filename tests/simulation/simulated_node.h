#pragma once

#include <functional>
#include <string>
#include <vector>

#include "agent/policy/round.h"

namespace barostat::testing {

// Use in MiB, or in plain numbers for PIDs and inodes, by the seconds since the container started.
using Curve = std::function<double(double)>;

Curve steady(double level);
// Stands at `from`, then grows from `start` on until it reaches `to`.
Curve ramp(double from, double per_second, double start = 5, double to = 1e12);
Curve swinging(double level, double period, double phase, double depth = 0.1);
// A garbage collector's heap: it climbs to `peak`, then drops by the share `swing`.
Curve sawtooth(double peak, double swing, double period, double phase);

enum class Kind { Pod, CriticalPod, AnnotatedPod, Service, UntouchableService, Folder };

struct SimulatedPod {
  std::string name;
  Curve use;
  Qos qos = Qos::BestEffort;
  double request = 0;
  std::optional<double> limit;  // only stated: its curve must keep to it
  std::int32_t priority = 0;
  Kind kind = Kind::Pod;
  std::string owner;
  bool comes_back = false;  // as a DaemonSet's pod does, with a new UID
  bool has_budget = false;
  bool shared = false;  // its memory is in a tmpfs
  std::chrono::seconds grace = 30s;
  bool ignores_sigterm = false;
  double starts_at = 0;           // at 0 it is running when barostat starts
  double pull = 0;                // from then until its container starts
  std::optional<double> ends_at;  // by itself
  bool is_job = false;
  bool keeps_data = false;
  std::string template_hash;
  bool annotated = false;  // in a tenant's namespace; an AnnotatedPod is in kube-system
  Curve volume;            // what it has written to one, which stays when it goes
};

struct Deed {
  policy::Action action;
  double at = 0;
  std::string name;
  int crossing = 0;          // how often the node has gone under its threshold by then
  std::vector<double> uses;  // of each pod and service, in the order in which they were added
};

struct LeakWarning {
  policy::Leak leak;
  double at = 0;
};

// A node, its kubelet and its API server, around the daemon's own round.
class SimulatedNode {
 public:
  // `room` is what is available with no pod.
  SimulatedNode(double capacity, double room, const std::vector<SimulatedPod>& pods,
                Signal signal = Signal::MemoryAvailable);

  void give_threshold(double value, bool hard = true, Duration grace = {});
  // Ends early if the node runs out of memory or PIDs, or once `done` says so.
  void run(double seconds, const std::function<bool()>& done = {});
  void add(const SimulatedPod& spec);
  // From now on it uses that much more, by the seconds since now or since it last started.
  void grow(const std::string& name, Curve more);
  void restart_barostat(bool keeps_history = true);
  void start_terminating(const std::string& name, std::chrono::seconds grace);

  [[nodiscard]] double available() const;
  [[nodiscard]] bool has_lost(const std::string& name) const;
  [[nodiscard]] const SimulatedPod& spec(std::size_t at) const { return lives_.at(at).spec; }
  [[nodiscard]] const policy::History& history() const { return round_.histories()[signal_]; }
  [[nodiscard]] policy::Consumers consumers() const { return round_.consumers(signal_, pods_); }
  [[nodiscard]] double seconds() const { return seconds_; }
  // "evict NAME, kill NAME", in order.
  [[nodiscard]] std::string story() const;
  // The node survived, and every deed was against that pod.
  [[nodiscard]] bool only_lost(const std::string& name) const;
  [[nodiscard]] bool held_for(policy::Skip skip) const;

  policy::PressureSettings pressure_settings;
  policy::EvictionSettings eviction_settings;
  policy::AllowedMethods allowed;
  Curve host_use = steady(0);
  std::function<double()> stall_share = [] { return 0.0; };
  double unusable = 0;  // for PIDs it starts at 300, as where pid_max is the limit
  bool api_up = true;
  bool readable = true;
  bool read_only = false;
  double api_seconds = 0.05;
  double kubelet_seconds = 1.2;            // from an accepted eviction to the end of the pod
  double freeing_seconds = 0.05;           // from its end until its cgroup is empty
  double showing_seconds = 0;              // from then until the signal shows it
  double shortest_step_seconds = 0;        // while no threshold is crossed
  double shortest_short_step_seconds = 0;  // while one is

  bool ran_out = false;
  std::vector<Deed> deeds;
  std::vector<policy::Inaction> inactions;
  std::vector<LeakWarning> warnings;
  policy::Forecast forecast;  // the latest
  int looks = 0;
  bool tainted = false;
  double longest_shortage_seconds = 0;

 private:
  struct Life {
    SimulatedPod spec;
    double started_at = 0;
    std::optional<double> ends_at;    // by a kill or an eviction
    std::optional<double> leaves_at;  // the API
    int generation = 0;
    Curve more;
    double more_from = 0;
  };
  struct Request {
    policy::Action action;
    double answered_at = 0;
  };

  [[nodiscard]] Instant now() const;
  [[nodiscard]] policy::ConsumerId id_of(std::size_t at) const;
  [[nodiscard]] Amount amount(double value) const;
  [[nodiscard]] double use_of(const Life& life, double lag) const;
  [[nodiscard]] double volume_of(const Life& life) const;
  [[nodiscard]] std::size_t index_of(const std::string& name) const;
  [[nodiscard]] policy::Usage measure() const;
  double step();
  void note(const policy::Action& action);
  Duration read();
  void run_kubelet();
  void answer();
  void carry_out(const policy::Action& action);

  Signal signal_;
  int crossings_ = 0;
  double capacity_;
  double room_;
  std::vector<Life> lives_;
  std::vector<Pod> pods_;  // beside lives_; `finished` for a service, and unless it is on the node
  double seconds_ = 0;
  double stalled_seconds_ = 0;
  std::optional<double> under_threshold_since_;
  Readings readings_;
  policy::Round round_;
  std::optional<Request> request_;
};

}  // namespace barostat::testing
