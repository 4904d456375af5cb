#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "agent/base/json.h"

// The objects that `barostat setup` installs.
namespace barostat::setup {

constexpr std::string_view kAdmissionGroup = "admissionregistration.k8s.io";
constexpr std::string_view kHoldPolicyName = "barostat-hold-conditions";
constexpr std::string_view kConfinementPolicyName = "barostat-confine-nodes";
// On every one of them, with the value "true".
constexpr std::string_view kSetupLabel = "barostat/setup";
// The validating policy refuses a dry run on a Node of this name, to show that it is in force.
constexpr std::string_view kPolicyCheckNode = "barostat-policy-check";

// The mutating policy and its binding. `version` is v1 or v1beta1.
std::vector<Json> hold_policy_manifests(std::string_view version);
// The validating policy and its binding.
std::vector<Json> confinement_policy_manifests();
// The role and binding that let every node read a Deployment's scale, for its UID.
std::vector<Json> event_rights_manifests();
// The role and binding that let every node read the ConfigMap with the settings.
std::vector<Json> settings_rights_manifests();
// The role and binding that let a node's credential act as barostat:node:NAME.
std::vector<Json> node_rights_manifests(const std::string& node);

}  // namespace barostat::setup
