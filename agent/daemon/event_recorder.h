#pragma once

#include <deque>

#include "agent/client/api_client.h"
#include "agent/daemon/journal.h"
#include "agent/daemon/worker.h"

namespace barostat::daemon {

// Sends Kubernetes Events in order and at a bounded rate. Through an outage it keeps the newest.
class EventRecorder {
 public:
  EventRecorder(EventLoop& loop, client::ApiClient& client);

  void record(client::Event event);
  // Events wait while the cluster is out of reach.
  void set_connected(bool connected);
  void drop_waiting() { waiting_.clear(); }

 private:
  void send_next();
  void on_sent(client::Event event, const client::ApiResult<Done>& result);

  EventLoop& loop_;
  client::ApiClient& client_;
  std::deque<client::Event> waiting_;
  bool connected_ = false;
  bool sending_ = false;
  Instant allowance_spent_until_;
  Instant retry_at_;
  TroubleLog trouble_;
  Timer timer_;
  Worker sender_{"events"};
};

}  // namespace barostat::daemon
