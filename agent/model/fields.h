#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "agent/base/json.h"
#include "agent/base/result.h"

namespace barostat {

// Reads the fields of a manifest with the API server's strictness about types. It keeps the first
// fault and carries on with empty values, so that callers check once, in finish().
// An absent or null field is empty, and no fault.
class FieldReader {
 public:
  // Messages start with "SOURCE:LINE: ", unless `source` is empty.
  explicit FieldReader(std::string_view source = {}) : source_(source) {}
  // For the same source, with no fault yet.
  [[nodiscard]] FieldReader fresh() const { return FieldReader(source_); }

  std::string text(const Json& parent, std::string_view key);
  std::vector<std::string> texts(const Json& parent, std::string_view key);
  bool flag(const Json& parent, std::string_view key);
  std::optional<std::int64_t> integer(const Json& parent, std::string_view key);
  const Json& mapping(const Json& parent, std::string_view key);
  const std::vector<Json>& list(const Json& parent, std::string_view key);
  const std::vector<Json>& mappings(const Json& parent, std::string_view key);
  // The field's place among `choices`. It must be one of them.
  std::size_t choice(const Json& parent, std::string_view key,
                     const std::vector<std::string>& choices);

  // Refuses a member whose name is a slip for one of `fields`, and would be silently ignored.
  // Other names pass, because newer versions of Kubernetes add fields.
  void check_spelling(const Json& json, const std::vector<std::string>& fields);

  void refuse(const Json& at, const std::string& message);
  // Refuses a field if there is a `fault`. The line is the parent's when the field is absent.
  void check(const Json& parent, std::string_view key, const std::optional<std::string>& fault);

  template <class T>
  [[nodiscard]] Result<T> finish(T value) const {
    if (error_) return *error_;
    return value;
  }

 private:
  std::string text_of(const Json& value, std::string_view key);

  std::string source_;
  std::optional<Error> error_;
};

// As a Node's name and a key's prefix must be.
bool is_dns_subdomain(std::string_view text);

// Each says what is wrong and how to mend it, or nothing if the API server would take the text.
// Taints, tolerations and labels share these rules.
std::optional<std::string> fault_in_key(std::string_view key);
std::optional<std::string> fault_in_value(std::string_view value);
std::optional<std::string> fault_in_choice(std::string_view field, std::string_view text,
                                           const std::vector<std::string>& choices);

}  // namespace barostat
