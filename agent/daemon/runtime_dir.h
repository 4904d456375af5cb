#pragma once

#include <optional>
#include <string>

#include "agent/base/files.h"
#include "agent/model/mode.h"

namespace barostat::daemon {

// Makes the folder, and holds its lock while the result lives. Throws InputError if another daemon
// has it. On a full filesystem the result is empty: the node needs its guard all the more.
Fd claim_runtime_dir(const std::string& folder);

// The Node's mode annotation, kept so that the off switch holds through a restart in an outage.
std::optional<Mode> load_annotated_mode(const std::string& folder);
Result<Done> store_annotated_mode(const std::string& folder, std::optional<Mode> mode);

}  // namespace barostat::daemon
