#include "agent/client/connect.h"

#include "agent/client/kubernetes/kubernetes_client.h"
#include "agent/client/local/local_client.h"

namespace barostat::client {

std::unique_ptr<ApiClient> make_client(const ClientOptions& options) {
  return options.local_dir.empty() ? make_kubernetes_client(options) : make_local_client(options);
}

}  // namespace barostat::client
