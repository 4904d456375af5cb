#include "tests/support/fake_pods.h"

#include <fmt/core.h>

namespace barostat::testing {
namespace {

std::string fake_cgroup_of(const FakePod& pod) {
  const char* level = pod.qos == Qos::BestEffort  ? "besteffort/"
                      : pod.qos == Qos::Burstable ? "burstable/"
                                                  : "";
  return fmt::format("sys/fs/cgroup/kubepods/{}pod{}", level, pod.uid);
}

}  // namespace

Json FakePod::manifest(const std::string& node) const {
  Json container = Json::object({{"name", "main"}, {"image", "none"}});
  if (qos != Qos::BestEffort) {
    container.at("resources").at(qos == Qos::Guaranteed ? "limits" : "requests") =
        Json::object({{"cpu", "100m"}, {"memory", std::to_string(request.count())}});
  }
  return Json::object({{"apiVersion", "v1"},
                       {"kind", "Pod"},
                       {"metadata", Json::object({{"namespace", "default"},
                                                  {"name", name},
                                                  {"uid", uid},
                                                  {"labels", Json::object({{"app", name}})}})},
                       {"spec", Json::object({{"nodeName", node},
                                              {"automountServiceAccountToken", false},
                                              {"containers", Json::array({container})}})}});
}

void FakePod::set_memory(const TempDir& host, Bytes anonymous, Bytes page_cache,
                         Bytes shared) const {
  const std::string folder = fake_cgroup_of(*this);
  host.write(folder + "/memory.current",
             fmt::format("{}\n", (anonymous + page_cache + shared).count()));
  host.write(folder + "/memory.stat",
             fmt::format("anon {}\nfile {}\nshmem {}\nactive_file {}\ninactive_file 0\n",
                         anonymous.count(), (page_cache + shared).count(), shared.count(),
                         page_cache.count()));
}

void FakePod::set_threads(const TempDir& host, int threads) const {
  host.write(fake_cgroup_of(*this) + "/pids.current", fmt::format("{}\n", threads));
}

void FakePod::end(const TempDir& host) const { host.remove(fake_cgroup_of(*this)); }

}  // namespace barostat::testing
