#pragma once

#include <optional>

#include "agent/sampling/findings/shortage.h"
#include "probes/disk_io.h"

namespace barostat::sampling {

// Counters at one moment, or their rise over a stretch of time.
struct Traffic {
  probes::Disks disks;
  std::map<policy::ConsumerId, probes::IoByDevice> consumers;
};

Traffic read_traffic(const probes::HostLayout& host);
Traffic traffic_between(const Traffic& before, Traffic after);

// Bytes and operations as one figure, since a disk runs out of either.
Bytes load_of(const probes::IoTotals& io);

// A cgroup is charged as it hands I/O over, and a slow disk may work that off for a long time. This
// says whether consumers were charged for half of what each busy disk did.
bool is_explained(const Traffic& rise, Duration length);

struct IoStretch {
  Duration length;
  double stalled_share = 0;  // the runtime's
  Traffic traffic;
  std::set<std::string> runtime_devices;  // that it has ever used
};
// Names those who used the busiest of the runtime's disks.
Fullness judge_io(const IoStretch& stretch);

// At rest it reads one counter. Once the runtime stalls, it takes the traffic of all consumers, and
// judges the stretch that follows. So nobody is named for a stall that was over before they wrote.
class IoMeter {
 public:
  Reading<Fullness> read(const Scene& scene, const std::string& runtime_dir,
                         probes::KeptFiles& kept);

 private:
  struct Mark {
    Instant at;
    Duration stalled;
    std::optional<Traffic> traffic;
  };

  std::optional<Mark> mark_;
  Reading<Fullness> last_;
};

}  // namespace barostat::sampling
