#include "agent/explain/selectors.h"

#include <fmt/core.h>

#include <algorithm>

#include "agent/base/text.h"

namespace barostat::explain {
namespace {

constexpr const char* kNodeNameField = "metadata.name";

// Each place in a manifest allows the operators up to some `last` one.
std::vector<std::string> operator_names(Operator last) {
  std::vector<std::string> names{"In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"};
  names.resize(static_cast<std::size_t>(last) + 1);
  return names;
}

std::string why_unmet(const Requirement& requirement, const Labels& labels) {
  if (compares_numbers(requirement.op) && !parse_integer(requirement.values.at(0))) {
    return "that bound is not a whole number";
  }
  const auto label = labels.find(requirement.key);
  if (label == labels.end()) return "the node has no such label";
  return fmt::format("the node has {}={}", label->first, label->second);
}

std::optional<std::string> fault_in_value_count(Operator op, std::size_t count) {
  const std::string name = operator_names(op).back();
  if (op == Operator::Exists || op == Operator::DoesNotExist) {
    if (count > 0) return "the operator " + name + " takes no values; remove them";
  } else if (compares_numbers(op)) {
    if (count != 1) return "the operator " + name + " takes exactly one value; give one number";
  } else if (count == 0) {
    return "the operator " + name + " needs values; list at least one";
  }
  return std::nullopt;
}

Requirement read_requirement(const Json& json, Operator last, FieldReader& reader) {
  reader.check_spelling(json, {"key", "operator", "values"});
  Requirement requirement{
      .key = reader.text(json, "key"),
      .op = static_cast<Operator>(reader.choice(json, "operator", operator_names(last))),
      .values = reader.texts(json, "values")};
  reader.check(json, "key", fault_in_key(requirement.key));
  reader.check(json, "values", fault_in_value_count(requirement.op, requirement.values.size()));
  return requirement;
}

Selector read_match_expressions(const Json& parent, Operator last, FieldReader& reader) {
  Selector selector;
  for (const Json& item : reader.mappings(parent, "matchExpressions")) {
    selector.push_back(read_requirement(item, last, reader));
    for (const std::string& value : selector.back().values) {
      reader.check(item, "values", fault_in_value(value));
    }
  }
  return selector;
}

}  // namespace

bool matches(const NodeTerm& term, const Node& node) {
  return (!term.on_labels.empty() || !term.on_fields.empty()) &&
         matches(term.on_labels, node.labels) &&
         std::all_of(term.on_fields.begin(), term.on_fields.end(),
                     [&](const Requirement& field) { return is_met_by(field, node.name); });
}

std::vector<std::string> unmet_requirements(const Selector& selector, const Labels& labels) {
  std::vector<std::string> unmet;
  for (const Requirement& requirement : selector) {
    if (is_met(requirement, labels)) continue;
    unmet.push_back(
        fmt::format("{} ({})", format_requirement(requirement), why_unmet(requirement, labels)));
  }
  return unmet;
}

std::vector<std::string> unmet_requirements(const NodeTerm& term, const Node& node) {
  if (term.on_labels.empty() && term.on_fields.empty()) return {"an empty term (no node fits one)"};
  std::vector<std::string> unmet = unmet_requirements(term.on_labels, node.labels);
  for (const Requirement& requirement : term.on_fields) {
    if (!is_met_by(requirement, node.name)) {
      unmet.push_back(format_requirement(requirement));
    }
  }
  return unmet;
}

Labels read_labels(const Json& parent, std::string_view key, FieldReader& reader) {
  Labels labels;
  const Json& mapping = reader.mapping(parent, key);
  for (const Json::Member& member : mapping.members()) {
    const std::string& value = labels[member.key] = reader.text(mapping, member.key);
    reader.check(mapping, member.key, fault_in_key(member.key));
    reader.check(mapping, member.key, fault_in_value(value));
  }
  return labels;
}

Selector selector_of(const Labels& labels) {
  Selector selector;
  for (const auto& [key, value] : labels) selector.push_back({key, Operator::In, {value}});
  return selector;
}

std::optional<Selector> read_label_selector(const Json& parent, std::string_view key,
                                            FieldReader& reader) {
  const Json& json = reader.mapping(parent, key);
  if (json.is_null()) return std::nullopt;
  for (const Json::Member& member : json.members()) {
    if (member.key == "matchLabels" || member.key == "matchExpressions") continue;
    reader.refuse(
        member.value,
        fmt::format("{} has no field {}; put labels under matchLabels or matchExpressions", key,
                    in_quotes(member.key)));
  }
  Selector selector = selector_of(read_labels(json, "matchLabels", reader));
  for (Requirement& requirement : read_match_expressions(json, Operator::DoesNotExist, reader)) {
    selector.push_back(std::move(requirement));
  }
  return selector;
}

NodeTerm read_node_term(const Json& json, FieldReader& reader) {
  reader.check_spelling(json, {"matchExpressions", "matchFields"});
  NodeTerm term{.on_labels = read_match_expressions(json, Operator::Lt, reader)};
  for (const Json& item : reader.mappings(json, "matchFields")) {
    const Requirement& field =
        term.on_fields.emplace_back(read_requirement(item, Operator::NotIn, reader));
    reader.check(item, "key", fault_in_choice("field", field.key, {kNodeNameField}));
    if (field.values.size() > 1) {
      reader.check(item, "values", "matchFields takes one value; write a term for each node");
    }
  }
  return term;
}

}  // namespace barostat::explain
