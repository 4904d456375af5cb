#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "agent/base/text.h"
#include "agent/model/fields.h"
#include "agent/model/selector.h"

namespace barostat {
namespace {

constexpr std::size_t kLongestSelectorBytes = 4096;

// Each step passes over white space, and throws InputError.
class SelectorText {
 public:
  explicit SelectorText(std::string_view text) : rest_(trim(text)) {}

  Selector read() {
    Selector selector{read_requirement()};
    while (take(",")) selector.push_back(read_requirement());
    if (!rest_.empty()) refuse("a comma");
    return selector;
  }

 private:
  Requirement read_requirement() {
    constexpr std::array<std::pair<std::string_view, Operator>, 5> kSigns{{{"!=", Operator::NotIn},
                                                                           {"==", Operator::In},
                                                                           {"=", Operator::In},
                                                                           {">", Operator::Gt},
                                                                           {"<", Operator::Lt}}};
    if (take("!")) return {read_key(), Operator::DoesNotExist, {}};
    std::string key = read_key();
    if (rest_.empty() || rest_.starts_with(',')) return {std::move(key), Operator::Exists, {}};
    for (const auto& [sign, op] : kSigns) {
      if (!take(sign)) continue;
      if (compares_numbers(op) && !parse_integer(next_word())) refuse("a whole number");
      return {std::move(key), op, {read_value()}};
    }
    if (next_word() != "in" && next_word() != "notin") refuse("=, !=, in or notin");
    const Operator op = read_word() == "in" ? Operator::In : Operator::NotIn;
    if (!take("(")) refuse("an opening bracket");
    std::vector values{read_value()};
    while (take(",")) values.push_back(read_value());
    if (!take(")")) refuse("a comma or a closing bracket");
    return {std::move(key), op, std::move(values)};
  }

  std::string read_key() {
    if (next_word().empty()) refuse("a label's key");
    if (const auto fault = fault_in_key(next_word())) throw InputError(*fault);
    return read_word();
  }
  std::string read_value() {
    if (const auto fault = fault_in_value(next_word())) throw InputError(*fault);
    return read_word();
  }
  [[nodiscard]] std::string_view next_word() const {
    return rest_.substr(0, rest_.find_first_of(" \t\r\n!=<>(),"));
  }
  std::string read_word() {
    const std::string_view word = next_word();
    take(word);
    return std::string(word);
  }
  bool take(std::string_view expected) {
    if (!rest_.starts_with(expected)) return false;
    rest_ = trim(rest_.substr(expected.size()));
    return true;
  }
  [[noreturn]] void refuse(std::string_view expected) const {
    throw InputError(
        fmt::format("{} is missing {}: write a selector such as pool=edge or zone in (a,b)",
                    expected, rest_.empty() ? "at the end" : "before " + in_quotes(rest_)));
  }

  std::string_view rest_;
};

}  // namespace

Result<Selector> parse_selector(std::string_view text) {
  if (text.size() > kLongestSelectorBytes)
    return Error{fmt::format("a selector may have {} bytes at most", kLongestSelectorBytes)};
  try {
    return SelectorText(text).read();
  } catch (const InputError& error) {
    return Error{error.what()};
  }
}

}  // namespace barostat
