// A finding is something on the node that is short, and that never taints or evicts.
#pragma once

#include "agent/config/settings.h"
#include "agent/sampling/findings/inotify_meter.h"
#include "agent/sampling/findings/io_meter.h"
#include "probes/pod_usage.h"

namespace barostat::sampling {

struct Sighting {
  std::string_view resource;
  Reading<Fullness> fullness;
};

Scene scene_of(const config::Settings& settings, Bytes spare_memory, bool on_demand);
// Empty for a resource that the table lacks.
std::string_view remedy_for(std::string_view resource);

// Runs the probe of each row of the table. It may walk a filesystem or all of /proc, so keep it on
// one thread, and off the loop.
class Lookout {
 public:
  // What the probes keep from one look to the next.
  struct Memory {
    probes::KeptFiles files;
    std::map<std::string, probes::PodCgroup> units;  // of the node's processes
    std::string runtime_dir;                         // the cgroup of the runtime's unit
    IoMeter io;
    InotifyMeter inotify;
  };

  std::vector<Sighting> look(Scene scene);
  // As of the last look.
  [[nodiscard]] const Reading<InotifyCensus>& inotify_census() const {
    return memory_.inotify.last();
  }

 private:
  struct Latest {
    Reading<Fullness> fullness;
    Instant rests_until;
  };

  void find_units(const Scene& scene);

  std::map<std::string_view, Latest> latest_;  // by resource
  Memory memory_;
  std::set<std::string> processes_;  // whose units are known
};

}  // namespace barostat::sampling
