#pragma once

#include <compare>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "agent/model/fields.h"
#include "agent/model/node.h"
#include "agent/model/selector.h"

namespace barostat::explain {

// One alternative of a required node affinity.
struct NodeTerm {
  Selector on_labels;
  Selector on_fields;

  auto operator<=>(const NodeTerm&) const = default;
};

bool matches(const NodeTerm& term, const Node& node);
// One line for each requirement that the labels do not meet.
std::vector<std::string> unmet_requirements(const Selector& selector, const Labels& labels);
// Empty if the node fits the term.
std::vector<std::string> unmet_requirements(const NodeTerm& term, const Node& node);

Labels read_labels(const Json& parent, std::string_view key, FieldReader& reader);
Selector selector_of(const Labels& labels);
// Nothing if the field is absent, which is not the same as an empty selector.
std::optional<Selector> read_label_selector(const Json& parent, std::string_view key,
                                            FieldReader& reader);
NodeTerm read_node_term(const Json& json, FieldReader& reader);

}  // namespace barostat::explain
