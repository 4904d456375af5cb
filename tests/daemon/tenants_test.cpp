// What one namespace can do to the others, and learn of them.
#include "agent/base/text.h"
#include "tests/daemon/local_eviction.h"
#include "tests/support/doctor_report.h"

namespace barostat::testing {
namespace {

class Tenants : public LocalEviction {
 protected:
  void place(const FakePod& pod, Bytes memory, const std::string& in, const Json& annotations = {},
             int priority = 0) {
    add(pod, memory, [&](Json& manifest) {
      manifest.at("metadata").at("namespace") = in;
      manifest.at("metadata").at("annotations") = annotations;
      manifest.at("metadata").at("ownerReferences") =
          Json::array({Json::object({{"apiVersion", "apps/v1"},
                                     {"kind", "ReplicaSet"},
                                     {"name", pod.name},
                                     {"uid", "of-" + pod.name},
                                     {"controller", true}})});
      manifest.at("spec").at("priority") = priority;
    });
  }
  // One a line.
  [[nodiscard]] std::string events_in(const std::string& name) const {
    std::string found;
    for (const std::string all = local_.read("events.jsonl"); const auto line : split(all, '\n')) {
      const auto event = parse_json(line, "");
      if (event && (*event)["metadata"]["namespace"].text() == name) (found += line) += '\n';
    }
    return found;
  }
  [[nodiscard]] Arguments on_this_node() const {
    return {"--client", "local", "--local-dir", local_.path(), "--node-name", "edge"};
  }
  static bool has(const std::string& text, const std::string& part) {
    return text.find(part) != std::string::npos;
  }

  const Json protect_ = Json::object({{"barostat/protect", "true"}});
};

class TenantsAnnotation
    : public Tenants,
      public ::testing::WithParamInterface<std::pair<const char*, const char*>> {};

TEST_P(TenantsAnnotation, DoesNotSaveItsOwnLeak) {
  place(leak_, mebibytes(100), "team-a", Json::object({{GetParam().first, GetParam().second}}));
  start();
  leak(leak_);
  EXPECT_TRUE(eventually([&] { return evicted(leak_); }));
  EXPECT_FALSE(evicted(idle_));
}

INSTANTIATE_TEST_SUITE_P(Each, TenantsAnnotation,
                         ::testing::Values(std::pair{"barostat/protect", "true"},
                                           std::pair{"kubernetes.io/config.source", "file"},
                                           std::pair{"kubernetes.io/config.mirror", "made-up"},
                                           std::pair{"kubernetes.io/config.mirror", "uid-idle"}));

TEST_F(Tenants, TheAnnotationIsWholeInKubeSystemOrWhereAListSaysSo) {
  for (const auto& [in, flags] : {std::pair<std::string, Arguments>{"kube-system", {}},
                                  {"team-a", {"--protect-annotation-namespaces", "*"}}}) {
    leaking_.reset();
    host_.set_memory_available(mebibytes(800));
    place(leak_, mebibytes(100), in, Json::object({{"barostat/protect", "yes"}}));
    start(flags);
    leak(leak_);
    EXPECT_TRUE(logs("evicting nothing because the growth is in the protected pod " + in));
    EXPECT_EQ(local_.read("evicted.yaml"), "");
  }
}

TEST_F(Tenants, DoctorAndRankNameAPodThatItProtectsLessAndASlip) {
  place(leak_, mebibytes(100), "team-a", protect_);
  place(idle_, mebibytes(100), "kube-system", Json::object({{"barostat/protect", "ture"}}));
  start();
  EXPECT_TRUE(logs("pod kube-system/idle: the annotation barostat/protect=\"ture\""));
  for (const bool whole : {false, true}) {
    const Arguments flags =
        on_this_node() + (whole ? Arguments{"--protect-annotation-namespaces=*"} : Arguments{});
    const DoctorReport doctor(host_, flags);
    EXPECT_EQ(doctor.says("info protection: pod team-a/leak"), !whole) << doctor.text;
    EXPECT_TRUE(doctor.says("\"ture\"")) << doctor.text;
    const std::string rank =
        run_barostat(Arguments{"rank", "--host-root", host_.path()} + flags).out;
    EXPECT_EQ(has(rank, "only from others' growth"), !whole) << rank;
    EXPECT_TRUE(has(rank, "\"ture\"")) << rank;
  }
}

TEST_F(Tenants, AnEventInOneNamespaceNamesNothingOfAnother) {
  for (const std::string in : {"team-b", "team-a"}) {
    leaking_.reset();
    daemon_.reset();
    for (const char* file : {"evicted.yaml", "events.jsonl"}) local_.remove(file);
    host_.set_memory_available(mebibytes(800));
    place(idle_, mebibytes(900), "team-a");
    place(leak_, mebibytes(100), in, {}, 1000);
    start();
    leak(leak_);
    ASSERT_TRUE(eventually([&] { return has(events_in("team-a"), "PodEvicted"); }));
    const std::string told = events_in("team-a");
    EXPECT_TRUE(has(told, "evicted pod team-a/idle"));
    EXPECT_EQ(has(told, "leak") || has(told, "team-b"), in == "team-a") << told;
    EXPECT_TRUE(has(events_in("default"), in + "/leak"));
  }
}

}  // namespace
}  // namespace barostat::testing
