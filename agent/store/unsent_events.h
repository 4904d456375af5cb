// Events that the cluster has not taken yet, in the state folder.
#pragma once

#include <deque>
#include <string>

#include "agent/client/api_client.h"
#include "agent/store/state_file.h"

namespace barostat::store {

// With none, the file goes.
StateFile unsent_events_file(const std::deque<client::Event>& events);
// ENOENT if there are none.
Result<std::deque<client::Event>> load_unsent_events(const std::string& folder);

}  // namespace barostat::store
