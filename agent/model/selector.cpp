#include "agent/model/selector.h"

#include <algorithm>

#include "agent/base/text.h"

namespace barostat {
bool is_met_by(const Requirement& requirement, const std::string& value) {
  const std::vector<std::string>& values = requirement.values;
  if (compares_numbers(requirement.op)) {
    const auto have = parse_integer(value);
    const auto bound = parse_integer(values.at(0));
    return have && bound && (requirement.op == Operator::Gt ? *have > *bound : *have < *bound);
  }
  if (requirement.op == Operator::Exists) return true;
  if (requirement.op == Operator::DoesNotExist) return false;
  const bool listed = std::find(values.begin(), values.end(), value) != values.end();
  return listed == (requirement.op == Operator::In);
}

bool is_met(const Requirement& requirement, const Labels& labels) {
  const auto label = labels.find(requirement.key);
  if (label != labels.end()) return is_met_by(requirement, label->second);
  return requirement.op == Operator::NotIn || requirement.op == Operator::DoesNotExist;
}

bool matches(const Selector& selector, const Labels& labels) {
  return std::all_of(selector.begin(), selector.end(),
                     [&](const Requirement& requirement) { return is_met(requirement, labels); });
}

std::string format_requirement(const Requirement& requirement) {
  const std::string& key = requirement.key;
  const std::string values = join(requirement.values, ",");
  const bool single = requirement.values.size() == 1;
  switch (requirement.op) {
    case Operator::In: return single ? key + "=" + values : key + " in (" + values + ")";
    case Operator::NotIn: return single ? key + "!=" + values : key + " notin (" + values + ")";
    case Operator::Exists: return key;
    case Operator::DoesNotExist: return "!" + key;
    case Operator::Gt: return key + ">" + values;
    case Operator::Lt: return key + "<" + values;
  }
  return key;
}

std::string format_selector(const Selector& selector) {
  std::vector<std::string> parts;
  for (const Requirement& requirement : selector) parts.push_back(format_requirement(requirement));
  return join(parts, ",");
}

}  // namespace barostat
