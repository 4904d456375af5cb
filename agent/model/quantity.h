#pragma once

#include <cstdint>
#include <string_view>

#include "agent/base/result.h"

namespace barostat {

// A Kubernetes quantity. Both figures are rounded away from zero, and saturate.
struct Quantity {
  std::int64_t units = 0;
  std::int64_t thousandths = 0;
};

Result<Quantity> parse_quantity(std::string_view text);

}  // namespace barostat
