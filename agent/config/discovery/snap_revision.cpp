#include "agent/config/discovery/snap_revision.h"

#include <algorithm>
#include <string_view>

#include "agent/base/text.h"

namespace barostat::config {

std::string with_current_snap_revision(std::string text) {
  constexpr std::string_view kSnaps = "/snap/";
  for (auto at = text.find(kSnaps); at != std::string::npos; at = text.find(kSnaps, at + 1)) {
    const std::size_t slash = text.find('/', at + kSnaps.size());
    if (slash == std::string::npos) break;
    const std::size_t length = std::min(text.find('/', slash + 1), text.size()) - slash - 1;
    const std::string revision = text.substr(slash + 1, length);
    // A snap that did not come from the store has x1, x2 and so on.
    if (parse_integer(revision.substr(revision.starts_with('x') ? 1 : 0))) {
      text.replace(slash + 1, length, "current");
    }
  }
  return text;
}

}  // namespace barostat::config
