#pragma once

#include <map>

#include "agent/base/json.h"

namespace barostat::daemon {

// The newest few incidents in a few words each. None changes while its incident only goes on.
class IncidentBriefs {
 public:
  void note(std::int64_t number, const Json& record);
  [[nodiscard]] bool would_keep(std::int64_t number) const;
  // Oldest first.
  [[nodiscard]] Json list() const;

 private:
  std::map<std::int64_t, Json> briefs_;
};

}  // namespace barostat::daemon
