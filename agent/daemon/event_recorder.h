#pragma once

#include <deque>

#include "agent/client/api_client.h"
#include "agent/daemon/allowance.h"
#include "agent/daemon/folder_store.h"

namespace barostat::daemon {

// Sends Kubernetes Events in order and at a bounded rate. Through an outage it keeps the newest,
// in the state folder too, and it begins with those that the last run left there.
class EventRecorder {
 public:
  EventRecorder(EventLoop& loop, client::ApiClient& client, FolderStore& state);

  void record(client::Event event);
  // Events wait while the cluster is out of reach.
  void set_connected(bool connected);
  void drop_waiting();
  // Without the usual wait for them to be sent.
  void save();

 private:
  void send_next();
  void on_sent(const client::ApiResult<Done>& result);
  void save_soon();

  EventLoop& loop_;
  client::ApiClient& client_;
  FolderStore& state_;
  std::deque<client::Event> waiting_;
  std::optional<client::Event> sending_;
  bool connected_ = false;
  bool stored_ = false;  // the file may be there
  bool save_due_ = false;
  Allowance allowance_;
  Instant retry_at_;
  TroubleLog trouble_;
  Timer timer_;
  Timer save_timer_;
  Worker sender_{"events"};
};

}  // namespace barostat::daemon
