// The mode that the Node last asked for. The state folder keeps it through a reboot, and the
// runtime folder through a restart while the disk is full.
#pragma once

#include "agent/model/mode.h"
#include "agent/store/state_file.h"

namespace barostat::store {

StateFile lasting_mode_file(std::optional<Mode> mode);
StateFile runtime_mode_file(std::optional<Mode> mode);
// The lower of the two. A file that is there and cannot be understood says observe.
std::optional<Mode> load_mode(const std::string& state_folder, const std::string& runtime_dir);

}  // namespace barostat::store
