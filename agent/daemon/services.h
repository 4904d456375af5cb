#pragma once

#include <functional>

#include "agent/client/api_client.h"
#include "agent/daemon/event_loop.h"

namespace prometheus {
class Registry;
}

namespace barostat::daemon {

// What the daemon lends to its parts.
struct Services {
  EventLoop& loop;
  client::ApiClient& client;
  prometheus::Registry& registry;
  // Queues a Kubernetes Event: rate-limited, stamped with the time, and dropped in observe mode.
  std::function<void(client::Event)> record_event;
  // Asks for a fresh sample and a new round of decisions, soon.
  Task wake;
};

}  // namespace barostat::daemon
