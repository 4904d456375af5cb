#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agent/base/json.h"

namespace barostat {

// What a pod's manifest and status say of one of its containers.
struct Container {
  std::string name;
  std::string id;  // the runtime's, without its scheme; it is a part of the cgroup's name
  std::optional<Bytes> memory_limit;
  bool has_ended = false;
  std::string oom_killed_id;  // of this run or the last, if the runtime says that it ended so
  std::optional<WallTime> oom_killed_at;

  bool operator==(const Container&) const = default;
};

std::vector<Container> containers_of(const Json& pod);
// As the statuses that containers_of() reads.
Json to_json(const std::vector<Container>& containers);

// The one whose cgroup has that name, or else the only one. Null if that cannot be told.
const Container* find_container(const std::vector<Container>& containers,
                                const std::string& cgroup_name);

}  // namespace barostat
