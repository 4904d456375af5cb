#include "agent/client/event_json.h"

#include <fmt/core.h>

#include <atomic>

#include "agent/base/clock.h"

namespace barostat::client {
namespace {

constexpr std::size_t kMaxEventMessageLength = 1024;
// Leaves room for the suffix in a name of 253 characters.
constexpr std::size_t kMaxEventStemLength = 200;

std::string event_name(const std::string& object_name, WallTime time) {
  static std::atomic<std::uint64_t> events_named{0};
  std::string stem = object_name.substr(0, kMaxEventStemLength);
  stem.resize(
      std::min(stem.size(), stem.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-.")));
  stem.resize(stem.find_last_not_of("-.") + 1);
  const auto microseconds = static_cast<std::uint64_t>(time.time_since_epoch().count());
  return fmt::format("{}.{:x}", stem.empty() ? "barostat" : stem,
                     microseconds * 1000 + events_named++ % 1000);
}

std::string cut_event_message(const std::string& message) {
  if (message.size() <= kMaxEventMessageLength) return message;
  std::size_t length = kMaxEventMessageLength - 3;
  const auto continues_character = [](char byte) { return (byte & 0xC0) == 0x80; };
  while (length > 0 && continues_character(message[length])) --length;
  return message.substr(0, length) + "...";
}

}  // namespace

Json event_to_json(const Event& event, const std::string& node_name) {
  // As the kubelet does, a Node's name stands in for its UID: `kubectl describe` looks for that.
  const PodRef about = event.pod.value_or(PodRef{"default", node_name, node_name});
  Json involved = Json::object({{"apiVersion", "v1"},
                                {"kind", event.pod ? "Pod" : "Node"},
                                {"name", about.name},
                                {"uid", about.uid}});
  if (event.pod) involved.at("namespace") = about.namespace_name;
  const std::string time = format_timestamp(event.time);
  return Json::object({{"apiVersion", "v1"},
                       {"kind", "Event"},
                       {"metadata", Json::object({{"name", event_name(about.name, event.time)},
                                                  {"namespace", about.namespace_name}})},
                       {"involvedObject", involved},
                       {"type", event.warning ? "Warning" : "Normal"},
                       {"reason", event.reason},
                       {"message", cut_event_message(event.message)},
                       {"source", Json::object({{"component", "barostat"}, {"host", node_name}})},
                       {"reportingComponent", "barostat"},
                       {"reportingInstance", node_name},
                       {"count", 1},
                       {"firstTimestamp", time},
                       {"lastTimestamp", time}});
}

}  // namespace barostat::client
