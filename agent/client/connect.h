#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "agent/client/api_client.h"

namespace barostat::client {

struct RequestRecord {
  std::string_view operation;  // get_node, watch_pods, evict ...
  int http_status = 0;         // 0: no reply
  bool failed = false;
  std::optional<Duration> latency;  // empty for a watch
  std::string link_trouble;         // if it failed in a way that any request might
};

struct ClientOptions {
  ClientKind kind = ClientKind::Kubernetes;
  std::string local_dir;  // for the local client
  // The first that exists is used. With none, a pod's own token is; failing that, calls answer
  // NoCredential until one appears. One that lists files as $KUBECONFIG does is merged.
  std::vector<std::string> kubeconfig_candidates;
  std::string context;    // empty for the current one
  std::string host_root;  // goes before absolute paths inside the kubeconfig; empty for none
  std::string node_name;  // empty: from a node's credential, else fallback_node_name
  std::string fallback_node_name;
  bool wait_out_bad_kubeconfig = false;  // calls answer NoCredential, and nothing is thrown
  std::function<void(const RequestRecord&)> on_request;  // called on the caller's thread
};

// Sends nothing. Throws InputError for a kubeconfig or local folder that is there, but wrong.
std::unique_ptr<ApiClient> make_client(const ClientOptions& options);

}  // namespace barostat::client
