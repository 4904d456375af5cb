#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "agent/explain/scene.h"

namespace barostat::explain {

struct TaintRemoval {
  std::string key;
  std::optional<Effect> effect;  // nothing: every effect
};

using TaintChange = std::variant<Taint, TaintRemoval>;

// Changes to suppose. They are made in order.
struct WhatIf {
  std::vector<TaintChange> changes;
  bool cordon = false;
  std::vector<std::string> notes;

  [[nodiscard]] bool empty() const { return changes.empty() && !cordon; }
};

// The values of --taint, in kubectl's grammar, and of --pressure. Errors name the flag.
Result<WhatIf> parse_what_if(const std::vector<std::string>& taint_specs,
                             const std::vector<std::string>& pressures, bool cordon);
void suppose(Scene& scene, const WhatIf& what_if, const std::vector<std::string>& node_names);

}  // namespace barostat::explain
