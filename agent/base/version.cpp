#include "agent/base/version.h"

namespace barostat {

std::string_view version() { return BAROSTAT_VERSION; }

}  // namespace barostat
