#pragma once

#include <functional>

#include "agent/client/api_client.h"
#include "agent/daemon/folder_store.h"

namespace prometheus {
class Registry;
}

namespace barostat::daemon {

// What the daemon lends to its parts.
struct Services {
  EventLoop& loop;
  client::ApiClient& client;
  prometheus::Registry& registry;
  FolderStore& state;    // what outlives a reboot
  FolderStore& runtime;  // what outlives only a restart
  // Queues a Kubernetes Event: rate-limited, stamped with the time, and dropped in observe mode.
  std::function<void(client::Event)> record_event;
  // Asks for a fresh sample and a new round of decisions, soon.
  Task wake;
  // Hands on a Node that was read apart from the watch, in case it holds the off switch.
  std::function<void(const Node&)> heed_node;
};

}  // namespace barostat::daemon
