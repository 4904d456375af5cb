#pragma once

#include <fmt/core.h>

#include "agent/base/documents.h"
#include "agent/base/text.h"

namespace barostat {

inline Error parse_error_at(std::string_view source, int line, std::string_view cause) {
  return {fmt::format("{}:{}: {}", printable(source), line, cause)};
}

inline std::string too_deep_cause() {
  return fmt::format("nested too deep: the nesting limit is {} levels; is it the right file?",
                     kMaxNesting);
}

}  // namespace barostat
