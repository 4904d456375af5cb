#pragma once

#include <string>

#include "agent/base/files.h"

namespace barostat::daemon {

// Makes the folder, and holds its lock while the result lives. Throws InputError if another daemon
// has it. On a full filesystem the result is empty: the node needs its guard all the more.
Fd claim_runtime_dir(const std::string& folder);

}  // namespace barostat::daemon
