#pragma once

#include <string_view>

namespace barostat {

std::string_view version();

}  // namespace barostat
