// Label selectors.
#pragma once

#include <compare>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "agent/base/result.h"

namespace barostat {

using Labels = std::map<std::string, std::string>;

enum class Operator { In, NotIn, Exists, DoesNotExist, Gt, Lt };

struct Requirement {
  std::string key;
  Operator op = Operator::In;
  std::vector<std::string> values;

  auto operator<=>(const Requirement&) const = default;
};

// All must hold, so an empty selector matches everything.
using Selector = std::vector<Requirement>;

inline bool compares_numbers(Operator op) { return op == Operator::Gt || op == Operator::Lt; }

bool is_met_by(const Requirement& requirement, const std::string& value);
bool is_met(const Requirement& requirement, const Labels& labels);
bool matches(const Selector& selector, const Labels& labels);

// These three speak the language of `kubectl --selector`.
std::string format_requirement(const Requirement& requirement);
std::string format_selector(const Selector& selector);
// An empty text is an error, so that a slip in a template does not choose every node.
Result<Selector> parse_selector(std::string_view text);

}  // namespace barostat
