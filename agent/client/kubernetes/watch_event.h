#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "agent/client/api_client.h"

namespace barostat::client {

// `type` is ADDED, MODIFIED, DELETED or BOOKMARK. Returns an error to end the watch with it.
using OnWatchEvent =
    std::function<std::optional<ApiError>(const std::string& type, const Json& object)>;

// Hands on the event in one line of a watch. An ERROR event, or a line that is no event, is an
// error.
std::optional<ApiError> deliver_watch_line(std::string_view line,
                                           const std::vector<std::string_view>& unread_keys,
                                           const OnWatchEvent& on_event);

}  // namespace barostat::client
