#pragma once

#include "agent/client/connect.h"

namespace barostat::client {

// A cluster of one node, kept in options.local_dir. Writes nothing until it is first called.
std::unique_ptr<ApiClient> make_local_client(const ClientOptions& options);

}  // namespace barostat::client
