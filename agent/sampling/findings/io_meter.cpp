#include "agent/sampling/findings/io_meter.h"

#include <fmt/core.h>

#include <algorithm>

#include "agent/base/text.h"
#include "agent/sampling/usage_meter.h"

namespace barostat::sampling {
namespace {

constexpr double kStalledShare = 0.25;
// Each is a little under a whole number of looks: one, and three.
constexpr Duration kGlance = 8s;
constexpr Duration kSustainedStall = 28s;
constexpr Bytes kLoadOfOperation = kibibytes(16);
// Any disk can carry less than this, so a consumer under it is no cause, however slow the disk is.
constexpr Bytes kLeastLoadPerSecond = mebibytes(1);

// A counter that has fallen tells nothing: its cgroup, or one of its pod's, has gone.
template <class Count>
Count rise_of(Count before, Count after) {
  return std::max(after - before, Count());
}

probes::IoTotals rise_in(const probes::IoTotals& before, const probes::IoTotals& after) {
  return {rise_of(before.read, after.read), rise_of(before.written, after.written),
          rise_of(before.operations, after.operations)};
}

std::string describe_io(const probes::IoTotals& io, Duration length) {
  const double per_second = 1 / seconds_of(length);
  const bool writes = io.written >= io.read;
  return fmt::format("{} {} a second in {} operations", writes ? "wrote" : "read",
                     format_bytes(scaled(writes ? io.written : io.read, per_second)),
                     scaled(io.operations, per_second).count());
}

Bytes load_of_consumers(const Traffic& traffic, const std::string& device) {
  Bytes load;
  for (const auto& [consumer, devices] : traffic.consumers) {
    if (devices.contains(device)) load += load_of(devices.at(device));
  }
  return load;
}

}  // namespace

Traffic read_traffic(const probes::HostLayout& host) {
  Traffic traffic{.disks = probes::read_disks(host.root)};
  for (const auto& [consumer, cgroup] : find_consumer_cgroups(host)) {
    probes::IoByDevice& devices = traffic.consumers[consumer] =
        probes::read_cgroup_io(cgroup.unified_dir);
    for (const probes::PodCgroup& outlier : cgroup.outliers) {
      for (const auto& [device, io] : probes::read_cgroup_io(outlier.unified_dir))
        devices[device] += io;
    }
  }
  return traffic;
}

Traffic traffic_between(const Traffic& before, Traffic after) {
  for (auto& [device, disk] : after.disks) {
    if (!before.disks.contains(device)) continue;
    disk.io = rise_in(before.disks.at(device).io, disk.io);
    disk.busy = rise_of(before.disks.at(device).busy, disk.busy);
  }
  for (auto& [consumer, devices] : after.consumers) {
    if (!before.consumers.contains(consumer)) continue;
    for (const auto& [device, io] : before.consumers.at(consumer)) {
      if (devices.contains(device)) devices[device] = rise_in(io, devices[device]);
    }
  }
  return after;
}

Bytes load_of(const probes::IoTotals& io) {
  return io.read + io.written + kLoadOfOperation * io.operations.count();
}

bool is_explained(const Traffic& rise, Duration length) {
  return std::ranges::all_of(rise.disks, [&](const auto& one) {
    const auto& [device, disk] = one;
    return disk.busy * 2 < length || load_of_consumers(rise, device) * 2 >= load_of(disk.io);
  });
}

Fullness judge_io(const IoStretch& stretch) {
  Fullness fullness{stretch.stalled_share};
  if (stretch.stalled_share < kStalledShare) return fullness;
  fullness.shortage = fmt::format(
      "the container runtime waited for I/O for {:.0f}% of {}, which slows the start of pods",
      stretch.stalled_share * 100,
      format_duration(std::chrono::round<std::chrono::seconds>(stretch.length)));
  const probes::Disks::value_type* busiest = nullptr;
  for (const auto& disk : stretch.traffic.disks) {
    if (stretch.runtime_devices.contains(disk.first) &&
        (busiest == nullptr || disk.second.busy > busiest->second.busy)) {
      busiest = &disk;
    }
  }
  if (busiest == nullptr) return fullness;
  const auto& [device, disk] = *busiest;
  // The disk has the kernel's own I/O too, but it counts operations after they are merged.
  const Bytes all = std::max(load_of_consumers(stretch.traffic, device), load_of(disk.io));
  for (const auto& [consumer, devices] : stretch.traffic.consumers) {
    if (!devices.contains(device)) continue;
    const probes::IoTotals& io = devices.at(device);
    if (load_of(io) < scaled(kLeastLoadPerSecond, seconds_of(stretch.length))) continue;
    fullness.holdings.push_back({.consumer = consumer,
                                 .share = ratio_of(load_of(io), all),
                                 .has = describe_io(io, stretch.length) + " on " + disk.name});
  }
  return fullness;
}

Reading<Fullness> IoMeter::read(const Scene& scene, const std::string& runtime_dir,
                                probes::KeptFiles& kept) {
  const auto stalled =
      runtime_dir.empty()
          ? Reading<Duration>::unsupported("it needs a runtime that runs as a unit, on cgroup v2")
          : probes::read_io_stall(runtime_dir, &kept);
  if (!stalled) {
    mark_.reset();
    return Reading<Fullness>::absent_like(stalled);
  }
  if (!mark_ || *stalled < mark_->stalled) {
    mark_ = Mark{scene.now, *stalled};
    return last_ =
               Reading<Fullness>::unknown("only the daemon watches it, from its second look on");
  }
  const Duration length = scene.now - mark_->at;
  if (length < (mark_->traffic ? kSustainedStall : kGlance)) return last_;
  const double share = std::min(seconds_of(*stalled - mark_->stalled) / seconds_of(length), 1.0);
  Mark next{scene.now, *stalled};
  last_ = Fullness{share};
  if (share >= kStalledShare) next.traffic = read_traffic(scene.host);
  if (next.traffic && mark_->traffic) {
    IoStretch stretch{length, share, traffic_between(*mark_->traffic, *next.traffic)};
    for (const auto& [device, io] : probes::read_cgroup_io(runtime_dir))
      stretch.runtime_devices.insert(device);
    last_ = judge_io(stretch);
  }
  mark_ = std::move(next);
  return last_;
}

}  // namespace barostat::sampling
