#include "agent/sampling/findings/lookout.h"

#include <algorithm>
#include <array>

#include "agent/base/clock.h"
#include "agent/base/text.h"
#include "agent/sampling/findings/tables.h"

namespace barostat::sampling {
namespace {

// To name a holder takes a walk, which must stay a small part of the daemon's time.
constexpr int kRestPerProbe = 100;
constexpr Duration kLongestRest = 5min;

using ProbeMemory = Lookout::Memory;

template <InotifyPart Part>
Reading<Fullness> examine_inotify(const Scene& scene, ProbeMemory& memory) {
  const Reading<InotifyCensus>& census = memory.inotify.read(scene);
  return census ? judge_inotify(*census, Part) : Reading<Fullness>::absent_like(census);
}

struct FindingRow {
  std::string_view resource;
  Reading<Fullness> (*probe)(const Scene&, ProbeMemory&);
  std::string_view remedy;
};

// docs/findings.md has a section for each.
constexpr auto kFindingTable = std::to_array<FindingRow>({
    {"io",
     [](const Scene& scene, ProbeMemory& memory) {
       return memory.io.read(scene, memory.runtime_dir, memory.files);
     },
     "slow the holder down, or move its data to another disk; `barostat top --resource io` lists "
     "all that use the disks"},
    {"inotify-watches", examine_inotify<&probes::InotifyAmounts::watches>,
     "restart the holder if it leaks, or raise the sysctl fs.inotify.max_user_watches"},
    {"inotify-instances", examine_inotify<&probes::InotifyAmounts::instances>,
     "restart the holder if it leaks, or raise the sysctl fs.inotify.max_user_instances"},
    {"conntrack",
     [](const Scene& scene, ProbeMemory& memory) {
       return examine_conntrack(scene.host, memory.files);
     },
     "make the holder reuse its connections, or raise the sysctl net.netfilter.nf_conntrack_max, "
     "which kube-proxy sets from its conntrack.maxPerCore"},
    {"open-files",
     [](const Scene& scene, ProbeMemory& memory) {
       return examine_open_files(scene.host, memory.files);
     },
     "restart the holder if it leaks, or raise the sysctl fs.file-max"},
    {"/run", [](const Scene& scene, ProbeMemory&) { return examine_run(scene.host); },
     "delete files there, or enlarge it with `mount -o remount,size=SIZE /run`"},
    {"tasks",
     [](const Scene&, ProbeMemory& memory) { return examine_tasks(memory.units, memory.files); },
     "raise it with `systemctl set-property UNIT TasksMax=infinity`"},
});

}  // namespace

Scene scene_of(const config::Settings& settings, Bytes spare_memory, bool on_demand) {
  return {.host = settings.host,
          .node_processes = settings.footprint.process_folders,
          .runtime_process = settings.footprint.runtime_folder,
          .spare_memory = spare_memory,
          .on_demand = on_demand};
}

std::string_view remedy_for(std::string_view resource) {
  const auto* row = std::ranges::find(kFindingTable, resource, &FindingRow::resource);
  return row == kFindingTable.end() ? "" : row->remedy;
}

std::vector<Sighting> Lookout::look(Scene scene) {
  scene.now = monotonic_now();
  if (std::exchange(processes_, scene.node_processes) != scene.node_processes) find_units(scene);
  std::vector<Sighting> sightings;
  sightings.reserve(kFindingTable.size());
  for (const FindingRow& row : kFindingTable) {
    Latest& latest = latest_[row.resource];
    if (const Instant began_at = monotonic_now();
        scene.on_demand || began_at >= latest.rests_until) {
      latest.fullness = row.probe(scene, memory_);
      latest.rests_until =
          began_at + std::min((monotonic_now() - began_at) * kRestPerProbe, kLongestRest);
    }
    sightings.push_back({row.resource, latest.fullness});
  }
  memory_.files.end_round();
  return sightings;
}

void Lookout::find_units(const Scene& scene) {
  memory_.units.clear();
  memory_.runtime_dir.clear();
  for (const std::string& process : scene.node_processes) {
    const auto unit = probes::find_unit_of_process(scene.host.root, process);
    if (!unit) continue;
    memory_.units.insert(*unit);
    if (process == scene.runtime_process) memory_.runtime_dir = unit->second.unified_dir;
  }
}

}  // namespace barostat::sampling
