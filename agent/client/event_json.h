#pragma once

#include <string>

#include "agent/client/api_client.h"

namespace barostat::client {

// A core v1 Event with a name of its own. A node's credential may not write events.k8s.io.
Json event_to_json(const Event& event, const std::string& node_name);

}  // namespace barostat::client
