// Settings by pool, on nodes' own credentials, and what a laptop sees of them.
#include <csignal>
#include <deque>
#include <set>

#include "agent/base/documents.h"
#include "agent/base/files.h"
#include "agent/base/text.h"
#include "tests/cluster/taints_fixture.h"
#include "tests/support/fake_pods.h"

namespace barostat::testing {
namespace {

class Pools : public TaintsTest {
 protected:
  static constexpr int kNodes = 30;
  static constexpr const char* kMaps = "/api/v1/namespaces/kube-system/configmaps";

  struct Member {
    std::string name;
    FakeHost host;
    TempDir state;
    std::optional<RunningDaemon> daemon;
  };

  void TearDown() override {
    members_.clear();
    if (ControlPlane::installed()) {
      cluster().request("DELETE", std::string(kMaps) + "/barostat");
      cluster().must("DELETE", "/api/v1/nodes");
    }
    TaintsTest::TearDown();
  }
  // With 3Gi free, and a pod that would cure a shortage.
  void add_member(const std::string& pool) {
    Member& member = members_.emplace_back();
    member.name = unique_name("pool");
    cluster().add_node(member.name);
    label(member, pool);
    member.host.set_memory_available(gibibytes(3));
    Json manifest = FakePod{member.name}.manifest(member.name);
    manifest.at("metadata").erase("uid");
    const Json pod =
        cluster().must("POST", "/api/v1/namespaces/default/pods", to_json_text(manifest));
    FakePod{.uid = pod["metadata"]["uid"].text()}.set_memory(member.host, gibibytes(2));
    member.daemon.emplace(member.host,
                          Arguments{"--kubeconfig", cluster().node_kubeconfig(member.name),
                                    "--state-dir", member.state.path()});
  }
  static void label(const Member& member, const std::string& pool) {
    cluster().must("PATCH", "/api/v1/nodes/" + member.name,
                   "metadata: {labels: {pool: " + pool + "}}");
  }
  static void set_for_large(const std::string& line) {
    const Json data = Json::object({{"10-all.conf", "eviction-hard = memory.available<300Mi"},
                                    {"20-large.conf", "nodes = pool=large\n" + line}});
    const Json map = Json::object({{"apiVersion", "v1"},
                                   {"kind", "ConfigMap"},
                                   {"metadata", Json::object({{"name", "barostat"}})},
                                   {"data", data}});
    ASSERT_EQ(
        cluster().kubectl({"apply", "-n", "kube-system", "-f", "-"}, to_json_text(map)).status, 0);
  }
  static Outcome nodes(const Arguments& words) {
    return run_barostat(Arguments{"nodes", "--kubeconfig", cluster().admin_kubeconfig()} + words);
  }
  static ::testing::AssertionResult pool_shows(const std::string& pool,
                                               const std::string& threshold, const Json& attention,
                                               std::size_t count = kNodes / 2) {
    Json rows;
    const auto shows = [&](const Json& row) {
      return row["story"]["thresholds"]["memory.available"]["hard"].text() == threshold &&
             row["attention"] == attention;
    };
    if (eventually([&] {
          rows = parse_json(nodes({"-l", "pool=" + pool, "-o", "json"}).out, "nodes")
                     .or_throw()["nodes"];
          return rows.items().size() == count && std::ranges::all_of(rows.items(), shows);
        })) {
      return ::testing::AssertionSuccess();
    }
    return ::testing::AssertionFailure() << to_json_text(rows);
  }
  // The resources of those that the API server has open.
  static std::multiset<std::string> watches_of(const Member& member) {
    const std::string audit = read_file(cluster().path("audit.jsonl"), gibibytes(1)).or_throw();
    std::map<std::string, std::string> open;
    for (const std::string_view line : split(audit, '\n')) {
      if (line.find("\"system:node:" + member.name + '"') == std::string_view::npos) continue;
      const Json entry = parse_json(line, "audit").or_throw();
      open[entry["auditID"].text()] = entry["objectRef"]["resource"].text();
      if (entry["stage"].text() != "ResponseStarted") open.erase(entry["auditID"].text());
    }
    std::multiset<std::string> resources;
    for (const auto& [id, resource] : open) resources.insert(resource);
    return resources;
  }

  std::deque<Member> members_;
};

TEST_F(Pools, EachFollowsItsOwnSettingsAndNoMistakeCostsAPod) {
  const Json fine = Json::array();
  ASSERT_EQ(run_setup().status, 0);
  set_for_large("eviction-hard = memory.available<400Mi");
  for (int number = 0; number < kNodes; ++number) add_member(number % 2 == 0 ? "large" : "small");
  ASSERT_TRUE(pool_shows("large", "400Mi", fine));
  ASSERT_TRUE(pool_shows("small", "300Mi", fine));

  for (const auto& [line, cause] :
       {std::pair{"eviction-hrd = memory.available<1Gi", "did you mean eviction-hard"},
        {"nodefs-path = /etc", "only keys about decisions"}}) {
    set_for_large(line);
    ASSERT_TRUE(eventually([&, cause = cause] {
      return nodes({members_[0].name}).out.find(cause) != std::string::npos;
    }));
    EXPECT_TRUE(pool_shows("large", "400Mi", Json::array({"bad-config"})));
    EXPECT_TRUE(pool_shows("small", "300Mi", fine));
  }

  set_for_large("eviction-hard = memory.available<4Gi");
  ASSERT_TRUE(pool_shows("large", "4Gi", Json::array({"pressure"})));
  // With no trial, the pods go after a minute.
  EXPECT_TRUE(holds_for(
      [&] {
        return to_json_text(cluster().get("/api/v1/namespaces/default/pods"))
                   .find("deletionTimestamp") == std::string::npos;
      },
      70s));
  EXPECT_NE(nodes({members_[0].name}).out.find("cluster, on trial"), std::string::npos);
  set_for_large("eviction-hard = memory.available<400Mi");
  label(members_[1], "large");
  ASSERT_TRUE(pool_shows("large", "400Mi", fine, kNodes / 2 + 1));

  // The summary may follow by one period of its own.
  std::string requests;
  const auto all_requests = [&] {
    std::string lines;
    for (const Member& member : members_) {
      const std::string scrape = member.daemon->scrape();
      for (const std::string_view line : split(scrape, '\n')) {
        if (line.starts_with("barostat_api_requests_total")) lines += line;
      }
    }
    return lines;
  };
  EXPECT_TRUE(eventually([&] {
    requests = all_requests();
    return !requests.empty() && holds_for([&] { return all_requests() == requests; }, 15s);
  }));

  EXPECT_EQ(watches_of(members_[0]), (std::multiset<std::string>{"configmaps", "nodes", "pods"}));

  cluster().stop("apiserver");
  members_[0].daemon->restart(SIGKILL);
  const std::string settings = to_json_text(members_[0].daemon->status()["settings"]);
  cluster().start("apiserver");
  for (const char* part : {"controller-manager", "scheduler"}) {
    cluster().stop(part);
    cluster().start(part);
  }
  EXPECT_NE(settings.find("memory.available<400Mi"), std::string::npos) << settings;
}

TEST_F(Pools, WithoutTheRightTheDaemonWorksAsBeforeAndDoctorSaysWhatIsMissing) {
  add_bare_node();
  set_for_large("");
  start_as_node();
  press_memory();
  EXPECT_TRUE(taints_become({kStandardMemoryTaint}));
  EXPECT_FALSE(daemon_->logged("configmaps"));
  EXPECT_TRUE(daemon_->status()["settingsRefused"].is_null());
  const Outcome doctor =
      run_barostat({"doctor", "--host-root", host_.path(), "--kubeconfig",
                    cluster().node_kubeconfig(node_), "--runtime-dir", daemon_->runtime_dir()});
  EXPECT_NE(doctor.out.find("may not read the ConfigMap"), std::string::npos) << doctor.out;
}

TEST_F(Pools, ANodeOnTheLastReleaseShowsAndSlipsAreNamed) {
  add_bare_node();
  patch_node(
      R"(metadata: {annotations: {barostat/summary: '{"state":"running","version":"0.2.0","mode":"evict","route":"own-keys"}'}})");
  for (const Arguments& words : {Arguments{}, Arguments{node_}}) {
    EXPECT_EQ(nodes(words).status, 0);
    EXPECT_NE(nodes(words).out.find("0.2.0"), std::string::npos);
  }
  for (const Arguments& words : {Arguments{"nobody"}, Arguments{"-l", "pool in"},
                                 Arguments{"--context", "nowhere"}, Arguments{node_, "-l", "a"}})
    EXPECT_EQ(nodes(words).status, 2) << words.front();
}

}  // namespace
}  // namespace barostat::testing
