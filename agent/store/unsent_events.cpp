#include "agent/store/unsent_events.h"

namespace barostat::store {
namespace {

constexpr const char* kUnsentEventsName = "unsent-events.json";

Json stored_form_of(const client::Event& event) {
  Json json = Json::object({{"warning", event.warning},
                            {"reason", event.reason},
                            {"message", event.message},
                            {"unixMicroseconds", event.time.time_since_epoch().count()}});
  if (const auto& pod = event.pod) {
    json.append(
        "pod",
        Json::object({{"namespace", pod->namespace_name}, {"name", pod->name}, {"uid", pod->uid}}));
  }
  if (const auto& owner = event.owner) {
    json.append("owner", Json::object({{"apiVersion", owner->api_version},
                                       {"kind", owner->kind},
                                       {"name", owner->name},
                                       {"uid", owner->uid},
                                       {"deployment", owner->deployment}}));
  }
  return json;
}

client::Event event_from_stored(const Json& json) {
  client::Event event{.warning = json["warning"].boolean().value_or(false),
                      .reason = json["reason"].text(),
                      .message = json["message"].text(),
                      .time = WallTime(Duration(json["unixMicroseconds"].integer().value_or(0)))};
  if (const Json& pod = json["pod"]; pod.is_object()) {
    event.pod = {pod["namespace"].text(), pod["name"].text(), pod["uid"].text()};
  }
  if (const Json& owner = json["owner"]; owner.is_object()) {
    event.owner = {owner["apiVersion"].text(), owner["kind"].text(), owner["name"].text(),
                   owner["uid"].text(), owner["deployment"].text()};
  }
  return event;
}

}  // namespace

StateFile unsent_events_file(const std::deque<client::Event>& events) {
  if (events.empty()) return {kUnsentEventsName};
  Json list = Json::array();
  for (const client::Event& event : events) list.push_back(stored_form_of(event));
  return json_file(kUnsentEventsName, Json::object({{"events", std::move(list)}}));
}

Result<std::deque<client::Event>> load_unsent_events(const std::string& folder) {
  const auto stored = load_json_file(folder, kUnsentEventsName);
  if (!stored) return stored.error();
  std::deque<client::Event> events;
  for (const Json& item : (*stored)["events"].items()) events.push_back(event_from_stored(item));
  return events;
}

}  // namespace barostat::store
