#include "agent/config/discovery/distribution.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <tuple>

#include "agent/base/text.h"
#include "agent/config/discovery/layouts.h"

namespace barostat::config {
namespace {

// A kubeconfig can name a program to run, so one at an unusual path must be root's or our own.
void adopt_named_kubeconfig(Distribution& distribution, HostFiles& files) {
  const std::string named = distribution.kubelet.value("--kubeconfig", distribution.kubeconfig);
  struct stat status {};
  if (named != distribution.kubeconfig && stat(files.follow(named).c_str(), &status) == 0 &&
      status.st_uid != 0 && status.st_uid != geteuid()) {
    files.note_ignored(printable(files.locate(named)) +
                       ": root does not own it: chown it, or name it with --kubeconfig");
    return;
  }
  distribution.kubeconfig = named;
}

// A distribution hands its name to the kubelet in this same flag, ahead of the user's own.
void settle_node_name(Distribution& distribution) {
  distribution.node_name =
      lower_case(trim(distribution.kubelet.value("--hostname-override", distribution.node_name)));
}

std::optional<std::int64_t> written_at_seconds(const HostFiles& files, const std::string& path) {
  struct stat status {};
  if (stat(files.follow(path).c_str(), &status) != 0) return std::nullopt;
  return status.st_mtime;
}

// Greater is likelier; the default value is no evidence at all.
using Evidence = std::tuple<bool, bool, std::optional<std::int64_t>, std::optional<std::int64_t>>;

Evidence evidence_for(const Distribution& distribution, const HostFiles& files) {
  // A running kubelet alone does not mean kubeadm: others run one too.
  return {distribution.running && distribution.name != "kubeadm", distribution.running,
          written_at_seconds(files, distribution.kubeconfig),
          written_at_seconds(files, files.first_existing(distribution.markers))};
}

}  // namespace

Installation find_installation(HostFiles& files, const NodeProcesses& processes) {
  const HostFiles untouched = files;
  Installation best;
  std::optional<Evidence> strongest;
  for (const auto layout :
       {kubeadm_layout, k3s_layout, rke2_layout, k0s_layout, microk8s_layout, k8s_snap_layout}) {
    // Only the winner's notes and sources are worth keeping.
    HostFiles trial = untouched;
    Distribution distribution = layout(trial, processes);
    adopt_named_kubeconfig(distribution, trial);
    settle_node_name(distribution);
    if (auto& all = best.all_kubeconfigs;
        std::find(all.begin(), all.end(), distribution.kubeconfig) == all.end()) {
      all.push_back(distribution.kubeconfig);
    }
    const Evidence evidence = evidence_for(distribution, trial);
    if (strongest && evidence <= *strongest) continue;
    strongest = evidence;
    best.distribution = std::move(distribution);
    files = std::move(trial);
  }
  best.found = strongest != Evidence();
  std::stable_partition(best.all_kubeconfigs.begin(), best.all_kubeconfigs.end(),
                        [&](const auto& path) { return path == best.distribution.kubeconfig; });
  return best;
}

}  // namespace barostat::config
