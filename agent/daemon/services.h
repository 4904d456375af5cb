#pragma once

#include <functional>

#include "agent/client/api_client.h"
#include "agent/daemon/worker.h"

namespace prometheus {
class Registry;
}

namespace barostat::daemon {

// What the daemon lends to its parts.
struct Services {
  EventLoop& loop;
  client::ApiClient& client;
  prometheus::Registry& registry;
  Worker& state_writer;  // for the state folder, whose disk may be slow
  // Queues a Kubernetes Event: rate-limited, stamped with the time, and dropped in observe mode.
  std::function<void(client::Event)> record_event;
  // Asks for a fresh sample and a new round of decisions, soon.
  Task wake;
  // Hands on a Node that was read apart from the watch, in case it holds the off switch.
  std::function<void(const Node&)> heed_node;
};

}  // namespace barostat::daemon
