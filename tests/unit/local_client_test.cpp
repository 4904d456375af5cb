#include <fcntl.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include "agent/base/documents.h"
#include "agent/base/files.h"
#include "agent/client/connect.h"
#include "agent/client/file_stamp.h"
#include "agent/daemon/node/node_view.h"
#include "tests/support/client_view.h"
#include "tests/support/credential_files.h"
#include "tests/support/temp_dir.h"
#include "tests/support/wait.h"

namespace barostat::client {
namespace {

using namespace barostat::testing;

class LocalClientTest : public ::testing::Test {
 protected:
  std::unique_ptr<ApiClient> open_folder() const {
    return make_client(
        {.kind = ClientKind::Local, .local_dir = folder.path(), .fallback_node_name = "host"});
  }
  static std::string pod_manifest(const std::string& name) {
    return R"({"kind": "Pod", "metadata": {"name": ")" + name +
           R"("}, "spec": {"containers": [{"name": "c"}]}})";
  }
  std::string pod_names(const std::function<void(Error)>& on_malformed = {}) const {
    std::string names;
    for (const Pod& pod : open_folder()->list_pods(on_malformed).or_throw()) names += pod.ref.name;
    return names;
  }

  const ConditionPatch raise{.set = {{"BarostatDiskPressure", ConditionStatus::True}}};
  const TempDir folder;
};

TEST_F(LocalClientTest, TheDaemonTakesNoNewerNodeForAnOlderOne) {
  const auto client = open_folder();
  daemon::NodeView view;
  for (int write = 0; write < 100; ++write) {
    const std::string message = std::to_string(write);
    ASSERT_TRUE(client->patch_conditions(
        {.set = {{"BarostatDiskPressure", ConditionStatus::True, "", message}}}));
    view.on_watch(*client->get_node(), {});
    ASSERT_EQ(find_condition(view.node().value(), "BarostatDiskPressure")->message, message);
  }
}

TEST_F(LocalClientTest, KeepsAllThatAUserWrote) {
  const std::string written = R"(
kind: Node
metadata: {name: mine, labels: {rack: "007", gpu: "true", day: "2024-01-01"}, note: [1, 2.5, null]}
spec:
  unschedulable: true
  taints: [{key: theirs, effect: NoExecute, remark: stays}]
status: {conditions: [{type: Ready, status: "True", remark: stays}]}
)";
  repoint_link(folder.path("node.yaml"), folder.write("kept/elsewhere.yaml", written));
  const auto client = open_folder();
  EXPECT_EQ(client->node_name(), "mine");
  Node node = client->patch_conditions(raise).or_throw();
  node = client->replace_taints({{node.taints.at(0), {.key = "barostat/x"}}, node.resource_version})
             .or_throw();
  EXPECT_NE(folder.read("kept/elsewhere.yaml").find("barostat/x"), std::string::npos);
  ASSERT_TRUE(client->replace_taints({{node.taints.at(0)}, node.resource_version}));
  ASSERT_TRUE(client->patch_conditions({.remove_types = {"BarostatDiskPressure"}}));
  EXPECT_EQ(parse_documents(folder.read("node.yaml"), "after").or_throw(),
            parse_documents(written, "before").or_throw());
}

TEST_F(LocalClientTest, OpensWholeWhatTheFirstReleaseStored) {
  const std::string odd = "a\x7f \u0085 \u2028 \uffff b";
  const std::string annotations = "annotations: {\"k" + odd + "\": \"" + odd + "\"}";
  folder.write("node.yaml", "metadata: {name: mine, " + annotations +
                                "}\nspec: {unschedulable: yes, taints: "
                                "[{key: on, value: yes, effect: NoSchedule}]}\n");
  folder.write("pods/a.yaml",
               "metadata: {name: a, " + annotations + "}\nspec: {containers: [{name: c}]}\n");
  EXPECT_EQ(pod_names(), "a");

  const Node node = open_folder()->patch_conditions(raise).or_throw();
  EXPECT_EQ(node.annotations.at("k" + odd), odd);
  EXPECT_EQ(format_taint(node.taints.at(0)), "on=yes:NoSchedule");
  EXPECT_TRUE(node.unschedulable);
  // It is written back as kubectl would read it.
  const Json written = parse_documents(folder.read("node.yaml"), "after").or_throw().at(0);
  EXPECT_EQ(node_from_json(written).or_throw().annotations, node.annotations);
}

TEST_F(LocalClientTest, ABrokenNodeFileIsReportedAndNeverOverwritten) {
  const auto client = open_folder();
  const ClientView seen(*client);
  ASSERT_TRUE(eventually([&] { return seen().node.has_value(); }));
  const std::string whole = folder.read("node.yaml");
  for (const char* broken : {"", "metadata: {name: [", "kind: Pod\nmetadata: {name: a}",
                             "metadata: {name: a}\nspec: {taints: [{key: k, effect: NoSch}]}"}) {
    folder.write("node.yaml", broken);
    EXPECT_TRUE(message_of(client->patch_conditions(raise)).starts_with(folder.path("node.yaml:")))
        << broken;
    EXPECT_EQ(folder.read("node.yaml"), broken);
    EXPECT_THROW(open_folder(), InputError);
  }
  ASSERT_TRUE(eventually([&] { return !seen().node_failures.empty(); }));
  const int reports = seen().node_reports;
  folder.write("node.yaml", whole);
  EXPECT_TRUE(eventually([&] { return seen().node_reports > reports; }));
}

TEST_F(LocalClientTest, AFileThatIsStillBeingWrittenIsLeftAlone) {
  const std::string path = folder.write("node.yaml", "metadata: {name: half}\n");
  if (fcntl(Fd(open(path.c_str(), O_RDONLY | O_CLOEXEC)).get(), F_SETLEASE, F_RDLCK) != 0) {
    return skip_or_fail("a filesystem that grants leases");
  }
  Fd editor(open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
  EXPECT_FALSE(open_folder()->patch_conditions(raise));
  EXPECT_EQ(folder.read("node.yaml"), "metadata: {name: half}\n");
  editor = Fd();
  EXPECT_TRUE(open_folder()->patch_conditions(raise));
}

TEST_F(LocalClientTest, WritesNothingUntilThereIsAChange) {
  const auto client = open_folder();
  EXPECT_FALSE(path_exists(folder.path("node.yaml")));
  ASSERT_TRUE(client->patch_conditions(raise));
  const FileStamp stamp = stamp_of(folder.path("node.yaml"));
  ASSERT_TRUE(client->patch_conditions(raise));
  EXPECT_EQ(stamp_of(folder.path("node.yaml")), stamp);
  EXPECT_THROW(make_client({.kind = ClientKind::Local, .local_dir = folder.path("node.yaml")}),
               InputError);
}

TEST_F(LocalClientTest, ReadsEveryShapeOfManifestAndNamesTheBadOnes) {
  folder.write("pods/1.yaml",
               pod_manifest("a") + "\n---\nkind: Service\n---\n" + pod_manifest("b"));
  folder.write("pods/2.JSON", R"({"kind": "List", "items": [)" + pod_manifest("c") + "," +
                                  pod_manifest("") + "," + pod_manifest("d") + "]}");
  folder.write("pods/3.yml", "kind: [");
  folder.write("pods/4.yaml", pod_manifest("a"));
  for (const char* ignored : {"pods/.5.yaml", "pods/5.yaml~", "pods/README"})
    folder.write(ignored, pod_manifest("x"));
  std::string blamed;
  EXPECT_EQ(pod_names([&](const Error& error) {
              blamed += error.message.substr(folder.path("pods/").size(), 1);
            }),
            "abcd");
  EXPECT_EQ(blamed, "234");
}

TEST_F(LocalClientTest, EvictionChangesNoManifestAndCanBeUndone) {
  const std::string manifests = "# mine\n" + pod_manifest("a") + "\n---\n" + pod_manifest("b");
  folder.write("pods/all.yaml", manifests);
  ASSERT_TRUE(open_folder()->evict(open_folder()->list_pods({}).or_throw().at(0).ref, 1s));
  EXPECT_EQ(pod_names(), "b");
  EXPECT_EQ(folder.read("pods/all.yaml"), manifests);
  folder.remove("evicted.yaml");
  EXPECT_EQ(pod_names(), "ab");
}

TEST_F(LocalClientTest, TheEventFileIsBounded) {
  const std::string nearly_full(mebibytes(1).count() - 10, '\n');
  folder.write("events.jsonl", nearly_full);
  ASSERT_TRUE(open_folder()->post_event({.reason = "Newest"}));
  EXPECT_EQ(parse_json(folder.read("events.jsonl"), "events").or_throw()["reason"].text(),
            "Newest");
  EXPECT_EQ(folder.read("events.jsonl.1").size(), nearly_full.size());
}

}  // namespace
}  // namespace barostat::client
