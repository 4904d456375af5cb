#include "tests/support/limited_fake_pod.h"

#include <fmt/core.h>

namespace barostat::testing {

void LimitedFakePod::describe_in(Json& manifest) const {
  Json container = manifest["spec"]["containers"].items().at(0);
  container.at("resources").at("limits").at("memory") = std::to_string(limit.count());
  manifest.at("spec").at("containers") = Json::array({container});
  manifest.at("metadata").at("labels").at("pod-template-hash") = "5b99f";
  manifest.at("metadata").at("ownerReferences") =
      Json::array({Json::object({{"apiVersion", "apps/v1"},
                                 {"kind", "ReplicaSet"},
                                 {"name", name + "-5b99f"},
                                 {"uid", "owner-of-" + name},
                                 {"controller", true}})});
  manifest.at("status").at("containerStatuses") = Json::array(
      {Json::object({{"name", "main"}, {"containerID", "containerd://id-of-" + name}})});
}

void LimitedFakePod::write(const TempDir& host, const std::string& file,
                           const std::string& text) const {
  for (const std::string& cgroup : {container_folder(), folder()})
    host.write(fmt::format("{}/{}", cgroup, file), text);
}

void LimitedFakePod::set_memory(const TempDir& host, Bytes anonymous, Bytes page_cache) const {
  host.write(container_folder() + "/cgroup.procs", "4000000\n");
  write(host, "memory.max", fmt::format("{}\n", limit.count()));
  write(host, "memory.current", fmt::format("{}\n", (anonymous + page_cache).count()));
  write(host, "memory.stat",
        fmt::format("anon {}\nfile {}\n", anonymous.count(), page_cache.count()));
}

}  // namespace barostat::testing
