#pragma once

#include <string_view>

#include "agent/client/api_client.h"

namespace barostat::client {

// From the Status object that an API server refuses with, in a reply or in a watch.
ApiError refusal_from_status(int code, const Json& status);
// From any body: throttling answers in plain text, and a proxy with a page.
ApiError refusal_from_body(int code, std::string_view body);
// For a reply that no API server would give.
ApiError bad_reply(const std::string& what);

}  // namespace barostat::client
