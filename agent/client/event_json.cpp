#include "agent/client/event_json.h"

#include <fmt/core.h>

#include "agent/base/clock.h"
#include "agent/base/text.h"

namespace barostat::client {
namespace {

constexpr std::size_t kMaxEventMessageLength = 1024;
// Leaves room for the suffix in a name of 253 characters.
constexpr std::size_t kMaxEventStemLength = 200;

// The same each time, so that an Event that is sent twice is stored once.
std::string event_name(const std::string& object_name, const Event& event) {
  std::string stem = object_name.substr(0, kMaxEventStemLength);
  stem.resize(
      std::min(stem.size(), stem.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-.")));
  stem.resize(stem.find_last_not_of("-.") + 1);
  const auto microseconds = static_cast<std::uint64_t>(event.time.time_since_epoch().count());
  return fmt::format(
      "{}.{:x}", stem.empty() ? "barostat" : stem,
      microseconds * 1000 + std::hash<std::string>()(event.reason + event.message) % 1000);
}

}  // namespace

Json event_to_json(const Event& event, const std::string& node_name) {
  // As the kubelet does, a Node's name stands in for its UID: `kubectl describe` looks for that.
  const PodRef about = event.pod.value_or(PodRef{"default", node_name, node_name});
  Json involved = Json::object({{"apiVersion", "v1"},
                                {"kind", event.pod ? "Pod" : "Node"},
                                {"name", about.name},
                                {"uid", about.uid}});
  if (const auto& owner = event.owner) {
    involved = Json::object({{"apiVersion", owner->api_version},
                             {"kind", owner->kind},
                             {"name", owner->name},
                             {"uid", owner->uid}});
  }
  if (event.pod) involved.at("namespace") = about.namespace_name;
  const std::string time = format_timestamp(event.time);
  return Json::object(
      {{"apiVersion", "v1"},
       {"kind", "Event"},
       {"metadata", Json::object({{"name", event_name(involved["name"].text(), event)},
                                  {"namespace", about.namespace_name}})},
       {"involvedObject", involved},
       {"type", event.warning ? "Warning" : "Normal"},
       {"reason", event.reason},
       {"message", cut_text(event.message, kMaxEventMessageLength)},
       {"source", Json::object({{"component", "barostat"}, {"host", node_name}})},
       {"reportingComponent", "barostat"},
       {"reportingInstance", node_name},
       {"count", 1},
       {"firstTimestamp", time},
       {"lastTimestamp", time}});
}

}  // namespace barostat::client
