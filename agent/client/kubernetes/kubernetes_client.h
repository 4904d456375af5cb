#pragma once

#include "agent/client/connect.h"
#include "agent/client/kubernetes/limits.h"

namespace barostat::client {

std::unique_ptr<ApiClient> make_kubernetes_client(const ClientOptions& options,
                                                  const Timing& timing = {});

}  // namespace barostat::client
