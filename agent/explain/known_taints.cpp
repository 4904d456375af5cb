#include "agent/explain/known_taints.h"

#include <algorithm>
#include <array>

#include "agent/model/signal.h"
#include "agent/model/toleration.h"

namespace barostat::explain {
namespace {

struct FixedStory {
  std::string_view key;
  const char* set_by;
  const char* why;
  const char* cleared;
};

constexpr std::array kFixedStories{
    FixedStory{kNotReadyKey, "the control plane, while the node's Ready condition is False",
               "the node is new, or its kubelet reports a broken container runtime or network",
               "when the kubelet reports Ready"},
    FixedStory{kUnreachableKey, "the control plane, while the node's Ready condition is Unknown",
               "the kubelet has gone silent: the node is off, frozen or cut off",
               "when the kubelet reports again"},
    FixedStory{kUnschedulableKey, "the control plane, while the node is cordoned",
               "someone ran `kubectl cordon` or `kubectl drain`", "by `kubectl uncordon`"},
    FixedStory{"node-role.kubernetes.io/control-plane", "kubeadm, or the cluster's installer",
               "it keeps ordinary pods off a control plane node",
               "by hand; on a one-node cluster, remove it with `kubectl taint`"},
    FixedStory{"node-role.kubernetes.io/master", "kubeadm before 1.25, or the cluster's installer",
               "it is the old name of the control-plane taint, and needs a toleration of its own",
               "by hand, with `kubectl taint`"},
    FixedStory{"node.cloudprovider.kubernetes.io/uninitialized",
               "a kubelet that starts with --cloud-provider=external",
               "the cloud controller manager has not set the node up yet",
               "by the cloud controller manager; if it stays, check that one is running"},
    FixedStory{"node.cloudprovider.kubernetes.io/shutdown", "the cloud controller manager",
               "the cloud provider reports that the machine is shut down",
               "when the machine is back and the node is Ready"},
    FixedStory{"node.kubernetes.io/out-of-service", "an administrator",
               "the node is off for certain, so its pods and volumes may be released by force",
               "by hand, with `kubectl taint`, once the node is back"},
    FixedStory{"node.kubernetes.io/out-of-disk", "nothing in today's Kubernetes: it is retired",
               "it once meant a full disk, which disk-pressure now covers",
               "by hand, with `kubectl taint`"},
};

TaintStory story_of_condition(Condition condition, bool own_key) {
  constexpr PerCondition<const char*> kWhy{
      "the node is short of memory, or is thrashing",
      "the kubelet's or the runtime's filesystem is short of space or inodes, or is read-only",
      "the node is short of process IDs", "the node's pod network does not work"};
  if (own_key) {
    return {"barostat, where it cannot hold the standard taint", kWhy[condition],
            "by barostat when the trouble ends, or by `barostat clear`"};
  }
  const std::string set_by = "the control plane, while the node's " +
                             std::string(name_of(condition)) + " condition is True";
  return {set_by, kWhy[condition],
          condition == Condition::Network
              ? "when the CNI, the cloud's route controller or barostat lowers the condition"
              : "when the kubelet and barostat have both seen no pressure for their transition "
                "periods"};
}

}  // namespace

std::optional<TaintStory> story_of(std::string_view key) {
  for (const FixedStory& story : kFixedStories) {
    if (story.key == key) return TaintStory{story.set_by, story.why, story.cleared};
  }
  for (const Condition condition : kConditions) {
    if (key == standard_taint_key(condition)) return story_of_condition(condition, false);
    if (condition != Condition::Network && key == own_taint_key(condition)) {
      return story_of_condition(condition, true);
    }
  }
  if (!key.starts_with("barostat/")) return std::nullopt;
  return TaintStory{"barostat, by --memory-taint, --disk-taint, --pid-taint or --network-taint",
                    "the condition that it follows is raised; `barostat status` says which",
                    "by barostat when the trouble ends, or by `barostat clear`"};
}

bool follows_node_state(std::string_view key) {
  return key == kNotReadyKey || key == kUnreachableKey || key == kUnschedulableKey ||
         std::any_of(kConditions.begin(), kConditions.end(),
                     [&](Condition condition) { return key == standard_taint_key(condition); });
}

}  // namespace barostat::explain
