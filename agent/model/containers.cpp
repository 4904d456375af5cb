#include "agent/model/containers.h"

#include <algorithm>

#include "agent/base/clock.h"
#include "agent/base/text.h"
#include "agent/model/quantity.h"

namespace barostat {
namespace {

std::string without_scheme(const Json& id) { return std::string(split(id.text(), '/').back()); }

void read_memory_limit(const Json& holder, Container& container) {
  const auto limit = parse_quantity(holder["resources"]["limits"]["memory"].text());
  if (limit && limit->units > 0) container.memory_limit = Bytes(limit->units);
}

// After a resize, the status has the limit that is in force.
void read_status(const Json& status, Container& container) {
  container.id = without_scheme(status["containerID"]);
  read_memory_limit(status, container);
  container.has_ended = status["state"].has("terminated") || status["state"].has("waiting");
  for (const char* run : {"lastState", "state"}) {
    const Json& end = status[run]["terminated"];
    if (end["reason"].text() != "OOMKilled") continue;
    container.oom_killed_id =
        without_scheme(end.has("containerID") ? end["containerID"] : container.id);
    container.oom_killed_at = parse_timestamp(end["finishedAt"].text());
  }
}

}  // namespace

std::vector<Container> containers_of(const Json& pod) {
  std::vector<Container> containers;
  const auto read_each = [&](const Json& list, void (*read)(const Json&, Container&)) {
    for (const Json& item : list.items()) {
      const std::string& name = item["name"].text();
      if (name.empty()) continue;
      const auto known = std::ranges::find(containers, name, &Container::name);
      read(item, known != containers.end() ? *known : containers.emplace_back(Container{name}));
    }
  };
  read_each(pod["spec"]["initContainers"], read_memory_limit);
  read_each(pod["spec"]["containers"], read_memory_limit);
  read_each(pod["status"]["initContainerStatuses"], read_status);
  read_each(pod["status"]["containerStatuses"], read_status);
  read_each(pod["status"]["ephemeralContainerStatuses"], read_status);
  return containers;
}

Json to_json(const std::vector<Container>& containers) {
  Json statuses = Json::array();
  for (const Container& container : containers) {
    Json status = Json::object({{"name", container.name}, {"containerID", container.id}});
    if (container.memory_limit)
      status.at("resources").at("limits").at("memory") = container.memory_limit;
    if (container.has_ended) status.at("state").at("waiting") = Json::object();
    if (!container.oom_killed_id.empty() || container.oom_killed_at) {
      Json& end = status.at("lastState").at("terminated");
      end = Json::object({{"reason", "OOMKilled"}, {"containerID", container.oom_killed_id}});
      if (container.oom_killed_at)
        end.at("finishedAt") = format_timestamp(*container.oom_killed_at);
    }
    statuses.push_back(std::move(status));
  }
  return statuses;
}

const Container* find_container(const std::vector<Container>& containers,
                                const std::string& cgroup_name) {
  const auto names = [&](const std::string& id) {
    return !id.empty() && cgroup_name.find(id) != std::string::npos;
  };
  for (const Container& container : containers) {
    if (names(container.id) || names(container.oom_killed_id)) return &container;
  }
  return containers.size() == 1 ? &containers.front() : nullptr;
}

}  // namespace barostat
