#pragma once

#include <string>

namespace barostat::config {

// Turns each /snap/NAME/REVISION in `text` into /snap/NAME/current. A refresh copies a snap's data
// to a new revision's folder, and a later one deletes the old.
std::string with_current_snap_revision(std::string text);

}  // namespace barostat::config
