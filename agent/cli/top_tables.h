// What `top` prints for the resources that have no threshold and no history.
#pragma once

#include <string>

#include "agent/base/json.h"

namespace barostat::cli {

std::string format_io_top(const Json& top);
std::string format_inotify_top(const Json& top);

}  // namespace barostat::cli
