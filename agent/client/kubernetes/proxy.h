// The proxy variables, read as the kubelet reads them. libcurl's own rules differ: it obeys
// ALL_PROXY, and knows neither `*.example.net` nor a port in NO_PROXY.
#pragma once

#include <string>

#include "agent/client/kubernetes/url.h"

namespace barostat::client {

// Whether a list such as NO_PROXY's exempts the server. Loopback always is.
bool goes_direct(const Url& server, std::string_view no_proxy);

// The proxy's URL, which may hold a password. Empty for none.
std::string proxy_from_environment(const Url& server);

}  // namespace barostat::client
