#include <fmt/core.h>

#include "agent/base/clock.h"
#include "agent/base/text.h"
#include "agent/cli/doctor/checks.h"
#include "agent/cli/this_node.h"
#include "agent/daemon/sockets.h"
#include "agent/policy/pressure.h"
#include "agent/sampling/sampler.h"
#include "probes/features.h"

namespace barostat::cli {
namespace {

// As the alert BarostatPodAddressesLow.
constexpr double kNearlyAllAddressesShare = 0.9;

bool barostat_guards(const config::Settings& settings, Signal signal) {
  const SignalThresholds& thresholds = settings.pressure.thresholds[signal];
  return thresholds.hard || thresholds.soft;
}

void examine_discovery(const config::Settings& settings, Findings& findings) {
  if (settings.distribution == "none") {
    findings.push_back(
        {Severity::Info, "distribution",
         "no sign of kubeadm, k3s, RKE2, k0s, MicroK8s or the k8s snap; using kubeadm's paths",
         "on another layout, set --kubeconfig, --kubelet-config and the paths"});
  } else {
    findings.push_back({Severity::Ok, "distribution", settings.distribution});
  }
  for (const auto& file : settings.config_files) findings.push_back({Severity::Ok, "config", file});
  for (const auto& file : settings.discovered_files) {
    findings.push_back({Severity::Ok, "discovered", file});
  }
  for (const auto& note : settings.notes) {
    findings.push_back({Severity::Info, "settings", note,
                        "correct that entry or file, or give barostat the setting itself"});
  }
}

Finding examine_unguarded_shortage(Signal signal, const SignalReading& reading) {
  const Resource resource = resource_of(signal);
  const std::string state = fmt::format("is nearly full: {} of {} left",
                                        format_amount(resource, reading.level->available),
                                        format_amount(resource, reading.level->capacity));
  const bool of_logs = signal == Signal::LogfsAvailable || signal == Signal::LogfsInodesFree;
  return {Severity::Problem, std::string(name_of(signal)),
          fmt::format("{} {} ({})", of_logs ? "the filesystem of the pods' logs" : "it", state,
                      reading.source),
          fmt::format("make room there{}; neither barostat nor the kubelet taints or evicts for it",
                      of_logs ? ", or lower the kubelet's containerLogMaxSize" : "")};
}

Finding examine_level(const config::Settings& settings, Signal signal, const SignalReading& reading,
                      const policy::SignalVerdict& verdict) {
  const SignalRow& row = row_of(signal);
  const std::string name(row.name);
  if (verdict.fault != FilesystemFault::None) {
    return {Severity::Problem, name,
            fmt::format("the filesystem {} ({})", describe_fault(verdict.fault), reading.source),
            verdict.fault == FilesystemFault::NoMetadataRoom
                ? "free some chunks with `btrfs balance start -dusage=50 MOUNT`, or add a device"
                : "`dmesg` says why; repair the filesystem, and mount it again"};
  }
  if (row.response == Response::Report && verdict.status == policy::SignalStatus::Low) {
    return examine_unguarded_shortage(signal, reading);
  }
  if (reading.level && reading.pods_level.health() == Health::Unknown) {
    return {
        Severity::Problem, name,
        "the pods' limit is not known, so only the node's is watched: " + reading.pods_level.why(),
        "let barostat read the host's /sys/fs/cgroup"};
  }
  if (reading.level && reading.pods_level) {
    return {Severity::Ok, name,
            fmt::format("{}, and the pods' limit of {}", reading.source,
                        format_amount(row.resource, reading.pods_level->capacity))};
  }
  if (reading.level) return {Severity::Ok, name, reading.source};
  if (reading.level.health() == Health::Unsupported) {
    return {Severity::Info, name, reading.level.why(),
            "none is needed: this host does not have the signal"};
  }
  return {barostat_guards(settings, signal) ? Severity::Problem : Severity::Info, name,
          reading.level.why(), std::string(row.remedy)};
}

// The daemon also remembers pods that have gone.
std::string why_cni_is_misread(const config::Settings& settings, const NetworkReading& network) {
  if (const auto status = daemon::ask_status(settings.runtime_dir)) {
    const Json& condition = (*status)["conditions"][name_of(Condition::Network)];
    if (condition["reason"].text() == policy::kMisreadReason) return condition["message"].text();
  }
  return policy::why_misread(network, last_addressed_pod(settings, true));
}

Finding examine_cni(const config::Settings& settings, const Reading<NetworkReading>& network) {
  const probes::HostLayout& host = settings.host;
  if (!host.cni_probe) return {Severity::Ok, "cni", "switched off"};
  if (!network) {
    return {Severity::Info, "cni", network.why(),
            "set --cni-conf-dir and --cni-bin-dir; until then the network is not watched"};
  }
  if (!network->ready) {
    if (const std::string why = why_cni_is_misread(settings, *network); !why.empty()) {
      return {Severity::Info, "cni", why,
              "set --cni-conf-dir and --cni-bin-dir to the runtime's folders; until then the "
              "network is not watched"};
    }
    return {Severity::Problem, "cni", network->message,
            "restart the CNI's pod on this node; if pods do start, set --cni-conf-dir and "
            "--cni-bin-dir to the runtime's folders"};
  }
  std::vector<std::string> folders;
  folders.reserve(host.cni_bin_dirs.size());
  for (const auto& folder : host.cni_bin_dirs) folders.push_back(folder.path);
  return {Severity::Ok, "cni",
          fmt::format("config in {}, plugins in {}", host.cni_conf_dir.path, join(folders, ", "))};
}

Finding examine_addresses(const Reading<probes::AddressUse>& use) {
  if (!use) {
    return {Severity::Info, "cni-addresses", "not counted: " + use.why(),
            "none is needed, but a range that runs out goes unseen"};
  }
  const std::string count =
      fmt::format("{} of {} used in {}", use->used, use->capacity, use->subnets);
  if (static_cast<double>(use->used) <
      kNearlyAllAddressesShare * static_cast<double>(use->capacity)) {
    return {Severity::Ok, "cni-addresses", count};
  }
  const bool full = use->used >= use->capacity;
  return {full ? Severity::Problem : Severity::Info, "cni-addresses",
          count + (full ? ", so no new pod can start" : ", which is nearly all"),
          fmt::format("delete the files in {} whose address no pod has; if there are none, widen "
                      "the range or lower the kubelet's maxPods",
                      use->lease_folder)};
}

void examine_probes(const config::Settings& settings, Findings& findings) {
  sampling::Sampler sampler(settings.host, [] {});
  sampler.wait_for_first_readings(policy::kReadingLifetime);
  const sampling::HostSample& sample = sampler.sample(settings.pressure);
  const Readings& readings = sample.readings;
  const policy::Pressure pressure =
      policy::judge_pressure(settings.pressure, {}, readings, monotonic_now()).pressure;
  for (const Signal signal : kSignals) {
    const policy::SignalVerdict& verdict = pressure.signals[signal];
    if (row_of(signal).rule != Rule::Level || verdict.redundant) continue;
    findings.push_back(examine_level(settings, signal, readings.signals[signal], verdict));
  }
  findings.push_back(examine_cni(settings, readings.network));
  if (readings.network && readings.network->ready &&
      sample.addresses.health() != Health::Unsupported) {
    findings.push_back(examine_addresses(sample.addresses));
  }
}

void examine_memory(const config::Settings& settings, Findings& findings) {
  if (probes::has_guests_meminfo(settings.host.root)) {
    findings.push_back({Severity::Info, "lxcfs",
                        "the node is a container, so only its own meminfo is read: the machine's "
                        "ZFS cache is not added, and thrashing goes unseen",
                        "watch the memory of the machine around it by other means"});
  }
  const Bytes swap = probes::read_free_swap(settings.host.root);
  if (settings.kubelet_lets_pods_swap && swap > Bytes() &&
      barostat_guards(settings, Signal::MemoryAvailable)) {
    findings.push_back({Severity::Info, "swap",
                        fmt::format("the kubelet lets pods swap (LimitedSwap) and {} of swap is "
                                    "free, but memory.available counts no swap, so a growing pod "
                                    "may meet the threshold and be evicted before it swaps",
                                    format_bytes(swap)),
                        "to let pods swap first, lower the threshold of memory.available with "
                        "--eviction-hard, or set --mode to taint"});
  }
}

void examine_kernel(const config::Settings& settings, Findings& findings) {
  const probes::HostFeatures features = probes::read_host_features(settings.host.root);
  const auto report = [&](const char* check, bool present, bool needed, const std::string& found,
                          const char* loss, std::string_view boot_flags) {
    if (present) return findings.push_back({Severity::Ok, check, found});
    findings.push_back({needed ? Severity::Problem : Severity::Info, check, loss,
                        fmt::format("add `{}` to the kernel's command line (cmdline.txt on a "
                                    "Raspberry Pi) and reboot",
                                    boot_flags)});
  };
  const bool may_evict = settings.mode == Mode::Evict;
  const std::string cgroups = fmt::format("on cgroup {}", name_of(features.cgroup_version));
  report("psi", features.psi, false, "present", "the kernel gives no PSI, so thrashing goes unseen",
         "psi=1");
  report("memory-cgroup", features.memory_controller, may_evict, cgroups,
         "no memory cgroup controller, so no pod can be evicted for memory",
         "cgroup_enable=memory cgroup_memory=1");
  report("pids-cgroup", features.pids_controller, false, cgroups,
         "no pids cgroup controller, so the kubelet cannot limit a pod's threads",
         "systemd.unified_cgroup_hierarchy=1");
}

void examine_guards(const config::Settings& settings, Findings& findings) {
  if (!settings.kubelet_guards) return;
  std::vector<std::string> covered;
  std::vector<std::string> open;
  for (const Signal signal : kEvictionSignals) {
    if ((*settings.kubelet_guards)[signal]) continue;
    const bool acts = settings.mode != Mode::Observe && barostat_guards(settings, signal);
    (acts ? covered : open).emplace_back(name_of(signal));
  }
  if (!covered.empty()) {
    findings.push_back(
        {Severity::Info, "kubelet",
         fmt::format("the kubelet leaves {} unguarded; barostat covers that", join(covered, ", ")),
         "for a second guard, add thresholds to evictionHard in the kubelet's config"});
  }
  if (!open.empty()) {
    findings.push_back(
        {Severity::Info, "kubelet",
         fmt::format("the kubelet leaves {} unguarded, and so does barostat", join(open, ", ")),
         settings.mode == Mode::Observe ? "set --mode to taint or evict"
                                        : "give barostat a threshold with --eviction-hard"});
  }
  if (covered.empty() && open.empty()) {
    findings.push_back({Severity::Ok, "kubelet", "has a threshold for every signal"});
  }
}

}  // namespace

Findings examine_host(const config::Settings& settings) {
  Findings findings;
  examine_discovery(settings, findings);
  examine_probes(settings, findings);
  examine_memory(settings, findings);
  examine_kernel(settings, findings);
  examine_guards(settings, findings);
  return findings;
}

}  // namespace barostat::cli
