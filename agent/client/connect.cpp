#include "agent/client/connect.h"

#include "agent/client/kubernetes/kubernetes_client.h"
#include "agent/client/local/local_client.h"

namespace barostat::client {

std::unique_ptr<ApiClient> make_client(const ClientOptions& options) {
  switch (options.kind) {
    case ClientKind::Kubernetes: return make_kubernetes_client(options);
    case ClientKind::Local: return make_local_client(options);
  }
  return nullptr;
}

}  // namespace barostat::client
