#include "agent/client/kubernetes/watch_event.h"

#include "agent/base/documents.h"
#include "agent/base/text.h"
#include "agent/client/kubernetes/refusal.h"

namespace barostat::client {

std::optional<ApiError> deliver_watch_line(std::string_view line,
                                           const std::vector<std::string_view>& unread_keys,
                                           const OnWatchEvent& on_event) {
  if (trim(line).empty()) return std::nullopt;
  const auto event = parse_json(line, "watch", unread_keys);
  if (!event) return bad_reply("a watch event is not JSON");
  const std::string& type = (*event)["type"].text();
  const Json& object = (*event)["object"];
  if (type == "ERROR") {
    return refusal_from_status(static_cast<int>(object["code"].integer().value_or(500)), object);
  }
  const bool known =
      type == "ADDED" || type == "MODIFIED" || type == "DELETED" || type == "BOOKMARK";
  if (!known || !object.is_object()) return bad_reply("a watch event has no known type and object");
  return on_event(type, object);
}

}  // namespace barostat::client
