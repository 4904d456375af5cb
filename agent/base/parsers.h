#pragma once

#include <fmt/core.h>

#include "agent/base/documents.h"
#include "agent/base/text.h"

// What the two parsers behind parse_documents() share.
namespace barostat {

// One value after another, as `jq -c` prints them.
Result<std::vector<Json>> parse_json_stream(std::string_view text, std::string_view source);
Result<std::vector<Json>> parse_yaml(std::string_view text, std::string_view source);

inline Error parse_error_at(std::string_view source, int line, std::string_view cause) {
  return {fmt::format("{}:{}: {}", printable(source), line, cause)};
}

inline std::string too_deep_cause() {
  return fmt::format("nested too deep: the nesting limit is {} levels; is it the right file?",
                     kMaxNesting);
}

}  // namespace barostat
