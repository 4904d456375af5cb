#include "agent/explain/what_if.h"

#include <fmt/core.h>

#include <algorithm>

#include "agent/base/text.h"
#include "agent/explain/known_taints.h"
#include "agent/model/signal.h"

namespace barostat::explain {
namespace {

Result<TaintChange> parse_taint_change(std::string_view spec) {
  const bool removal = spec.ends_with('-');
  if (removal) spec.remove_suffix(1);
  if (removal && spec.find(':') == spec.npos) {
    if (spec.find('=') != spec.npos) {
      return Error{"a removal with a value needs an effect; write KEY- or KEY:EFFECT-"};
    }
    if (const auto fault = fault_in_key(spec)) return Error{*fault};
    return TaintChange(TaintRemoval{.key = std::string(spec)});
  }
  const auto taint = parse_taint(spec);
  if (!taint) return taint.error();
  return removal ? TaintChange(TaintRemoval{taint->key, taint->effect}) : TaintChange(*taint);
}

bool already_adds(const WhatIf& what_if, const Taint& taint) {
  return std::any_of(what_if.changes.begin(), what_if.changes.end(), [&](const TaintChange& other) {
    return std::holds_alternative<Taint>(other) && same_slot(std::get<Taint>(other), taint);
  });
}

// Whether it changed anything.
bool change_taints(std::vector<Taint>& taints, const TaintChange& change) {
  if (const auto* removal = std::get_if<TaintRemoval>(&change)) {
    return 0 < std::erase_if(taints, [&](const Taint& taint) {
             return taint.key == removal->key &&
                    (!removal->effect || removal->effect == taint.effect);
           });
  }
  const auto& added = std::get<Taint>(change);
  std::erase_if(taints, [&](const Taint& taint) { return same_slot(taint, added); });
  taints.push_back(added);
  return true;
}

}  // namespace

Result<WhatIf> parse_what_if(const std::vector<std::string>& taint_specs,
                             const std::vector<std::string>& pressures, bool cordon) {
  WhatIf what_if{.cordon = cordon};
  for (const std::string& spec : taint_specs) {
    const std::string flag = "--taint " + in_quotes(spec) + ": ";
    const auto change = parse_taint_change(spec);
    if (!change) return Error{flag + change.error().message};
    const Taint* added = std::get_if<Taint>(&*change);
    if (added && already_adds(what_if, *added)) {
      return Error{flag + "an earlier --taint has this key and effect; give only one of them"};
    }
    const std::string& key = added ? added->key : std::get<TaintRemoval>(*change).key;
    if (follows_node_state(key) && (!added || added->effect != Effect::PreferNoSchedule)) {
      what_if.notes.push_back("the control plane keeps " + key +
                              " in step with the node's state, so it may undo a change by hand");
    }
    what_if.changes.push_back(*change);
  }
  const std::vector<std::string> names{"memory", "disk", "pid", "network"};  // as kConditions
  for (const std::string& name : pressures) {
    if (const auto fault = fault_in_choice("pressure", name, names)) {
      return Error{"--pressure: " + *fault};
    }
    const auto index = std::find(names.begin(), names.end(), name) - names.begin();
    what_if.changes.emplace_back(Taint{.key = standard_taint_key(kConditions.at(index))});
  }
  return what_if;
}

void suppose(Scene& scene, const WhatIf& what_if, const std::vector<std::string>& node_names) {
  scene.notes.insert(scene.notes.end(), what_if.notes.begin(), what_if.notes.end());
  for (const TaintChange& change : what_if.changes) {
    bool changed = false;
    for (const std::string& name : node_names) {
      changed |= change_taints(scene.nodes.at(name).taints, change);
    }
    if (const auto* removal = std::get_if<TaintRemoval>(&change); removal && !changed) {
      scene.notes.push_back(fmt::format("--taint: no chosen node has a taint {}{}{} to remove",
                                        removal->key, removal->effect ? ":" : "",
                                        removal->effect ? name_of(*removal->effect) : ""));
    }
  }
  if (!what_if.cordon) return;
  for (const std::string& name : node_names) scene.nodes.at(name).unschedulable = true;
}

}  // namespace barostat::explain
