#include <gtest/gtest.h>

#include "agent/base/documents.h"
#include "agent/base/text.h"
#include "tests/support/fake_host.h"
#include "tests/support/fake_pods.h"
#include "tests/support/process.h"

namespace barostat::testing {
namespace {

class Rank : public ::testing::Test {
 protected:
  Json& add(const FakePod& pod, Bytes anonymous, Bytes page_cache = {}, Bytes shared = {}) {
    pod.set_memory(host_, anonymous, page_cache, shared);
    return manifests_.emplace_back(pod.manifest("edge"));
  }
  Outcome rank(const Arguments& flags, const std::string& input) const {
    return run_barostat(
        Arguments{"rank", "--host-root", host_.path(), "--config", host_.write("empty.conf", "")} +
            flags,
        input);
  }
  Outcome rank(const Arguments& flags) const {
    Json list = Json::object({{"kind", "List"}});
    for (const Json& manifest : manifests_) list.at("items").push_back(manifest);
    return rank(Arguments{"--pods", "-"} + flags, to_json_text(list));
  }
  static Json pods_of(const Outcome& outcome) {
    return parse_json(outcome.out, outcome.err).or_throw()["pods"];
  }
  // Victims have a star.
  std::string order(const Arguments& flags) const {
    const Json pods = pods_of(rank(flags + Arguments{"-o", "json"}));
    std::vector<std::string> names;
    for (const Json& pod : pods.items()) {
      names.push_back(pod["name"].text() + (pod["victim"] == Json(true) ? "*" : ""));
    }
    return join(names, " ");
  }

  FakeHost host_;
  std::vector<Json> manifests_;
};

TEST_F(Rank, MarksOnlyThePodThatIsNeeded) {
  add({"apiserver", Qos::Burstable, mebibytes(50), "0123456789abcdef0123456789abcdef"},
      mebibytes(1700))
      .at("metadata") = parse_json(R"({"name": "apiserver", "uid": "mirror", "annotations":
          {"kubernetes.io/config.mirror": "0123456789abcdef0123456789abcdef"}})",
                                   "")
                            .or_throw();
  add({"agent"}, mebibytes(600)).at("spec").at("priorityClassName") = "system-node-critical";
  add({"tiny"}, mebibytes(10));
  add({"big", Qos::Burstable, gibibytes(1)}, gibibytes(4));
  const Arguments given{"--eviction-hard", "memory.available<500Mi"};
  EXPECT_EQ(order(given), "tiny big agent apiserver");
  host_.set_memory_available(mebibytes(300));
  EXPECT_EQ(order(given), "tiny big* agent apiserver");
  EXPECT_EQ(order({}), "tiny big agent apiserver");

  const Json mirror = pods_of(rank({"-o", "json"})).items().at(3);
  EXPECT_EQ(mirror["qos"].text(), "Burstable");
  EXPECT_EQ(mirror["request"], Json(mebibytes(50)));
  EXPECT_EQ(mirror["usage"], Json(mebibytes(1700)));
  EXPECT_EQ(mirror["protected"], Json(true));
  const std::string table = rank(given).out;
  for (const char* text : {"3Gi over its request", "protected: static pod", "200Mi short of"}) {
    EXPECT_NE(table.find(text), std::string::npos) << table;
  }
}

TEST_F(Rank, TakesPrioritiesFromTheClassesInItsInput) {
  add({"storage"}, mebibytes(250)).at("spec").at("priorityClassName") = "longhorn-critical";
  add({"app", Qos::Burstable, mebibytes(100)}, mebibytes(3000));
  host_.set_memory_available(mebibytes(300));
  const Arguments given{"--eviction-hard", "memory.available<500Mi"};
  EXPECT_EQ(order(given), "storage* app");
  manifests_.push_back(Json::object({{"kind", "PriorityClass"},
                                     {"metadata", Json::object({{"name", "longhorn-critical"}})},
                                     {"value", 1'000'000'000}}));
  EXPECT_EQ(order(given), "storage app*");
  EXPECT_EQ(order(given + Arguments{"--protect-namespaces", "def*"}), "storage app");
}

TEST_F(Rank, CountsSharedMemoryAndNotThePageCache) {
  add({"cached"}, mebibytes(30), mebibytes(600));
  add({"tmpfs"}, mebibytes(20), {}, mebibytes(1536));
  add({"plain"}, mebibytes(400));
  EXPECT_EQ(order({}), "tmpfs plain cached");
  EXPECT_EQ(order({"--eviction-order", "kubelet"}), "tmpfs cached plain");
}

TEST_F(Rank, RanksByDiskInodesAndPids) {
  const FakePod bytes{"bytes"};
  const FakePod files{"files"};
  const FakePod threads{"threads"};
  for (const FakePod& pod : {bytes, files, threads}) {
    add(pod, mebibytes(1));
    pod.set_threads(host_, pod.name == "threads" ? 500 : 2);
  }
  host_.write("var/lib/kubelet/pods/uid-bytes/volumes/kubernetes.io~empty-dir/v/file",
              std::string(1 << 20, 'x'));
  for (int at = 0; at < 20; ++at) {
    host_.write("var/log/pods/default_files_uid-files/main/" + std::to_string(at), "");
  }
  EXPECT_EQ(order({"--resource", "disk"}), "bytes files threads");
  EXPECT_EQ(order({"--resource", "inodes"}), "files bytes threads");
  EXPECT_EQ(order({"--resource", "pids"}), "threads bytes files");
}

TEST_F(Rank, NamesAMalformedPodAndRanksTheRest) {
  const Outcome outcome = rank({"--pods", "-", "-o", "json"}, R"(
kind: Service
metadata: {name: web}
---
kind: Pod
metadata: {name: broken}
spec: {containers: [{resources: {requests: {memory: 1GB}}}]}
---
kind: Deployment
metadata: {name: web, namespace: shop}
spec: {template: {spec: {containers: [{resources: {limits: {cpu: 1, memory: 1Ki}}}]}}}
)");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_NE(outcome.err.find("standard input:5: pod default/broken: "), std::string::npos)
      << outcome.err;
  const Json pods = pods_of(outcome);
  ASSERT_EQ(pods.items().size(), 1U);
  EXPECT_EQ(pods.items()[0]["namespace"].text(), "shop");
  EXPECT_EQ(pods.items()[0]["qos"].text(), "Guaranteed");
  EXPECT_TRUE(pods.items()[0]["usage"].is_null());
}

TEST_F(Rank, NamesWhatItDropsAndWhatItCannotMeasure) {
  const FakePod good{"good"};
  good.set_memory(host_, mebibytes(1));
  host_.remove("sys/fs/cgroup/kubepods/besteffort/poduid-good/memory.stat");
  const std::string pod = to_json_text(good.manifest("edge"));
  const Outcome outcome = rank({"--pods", "-", "-o", "json"}, "[null,\n" + pod + ",\n" + pod + R"(,
      {"kind": "pod", "spec": {"containers": [{}]}},
      {"kind": "Deployment", "metadata": {"name": "bare"}}])");
  EXPECT_EQ(outcome.status, 1);
  for (const char* text :
       {":1: this is not a Kubernetes object", ":3: pod default/good is given twice",
        "did you mean Pod?", ":5: this Deployment describes no pod"}) {
    EXPECT_NE(outcome.err.find(text), std::string::npos) << outcome.err;
  }
  const Json pods = pods_of(outcome);
  ASSERT_EQ(pods.items().size(), 1U);
  EXPECT_NE(pods.items()[0]["why"].text().find("memory.stat"), std::string::npos);
}

TEST_F(Rank, LeavesOutFinishedPodsAndOtherNodes) {
  add({"here"}, mebibytes(1));
  add({"there"}, mebibytes(1)).at("spec").at("nodeName") = "far";
  for (int at = 0; at < 5000; ++at) {
    Json& failed = manifests_.emplace_back(FakePod{"job-" + std::to_string(at)}.manifest("edge"));
    failed.at("status").at("phase") = "Failed";
  }
  EXPECT_EQ(order({"--node-name", "edge"}), "here");
}

TEST_F(Rank, ReadsTheLocalClientAndKeepsOddNamesPlain) {
  const TempDir local;
  local.write("pods/odd.json", to_json_text(FakePod{"a\x1b[2J\n\"b"}.manifest("edge")));
  const Arguments flags{"--client", "local", "--local-dir", local.path(), "--node-name", "edge"};
  const Outcome table = rank(flags, "");
  EXPECT_EQ(table.status, 0) << table.err;
  EXPECT_NE(table.out.find("[2J"), std::string::npos) << table.out;
  EXPECT_EQ(table.out.find('\x1b'), std::string::npos);
  EXPECT_EQ(pods_of(rank(flags + Arguments{"-o", "json"}, "")).items().at(0)["name"].text(),
            "a\x1b[2J\n\"b");
}

TEST_F(Rank, SaysWhatIsWrongWithItsInput) {
  const std::vector<std::tuple<Arguments, int, std::string>> cases{
      {{"--resource", "cpu"}, 2, "--resource: \"cpu\""},
      {{"--pods", host_.path("none.yaml")}, 2, "none.yaml"},
      {{"--pods", host_.write("cut.json", "{\"items\": [")}, 2, "cut.json:"},
      {{}, 3, "--pods FILE"},
  };
  for (const auto& [flags, status, text] : cases) {
    const Outcome outcome = rank(flags, "");
    EXPECT_EQ(outcome.status, status) << outcome.err;
    EXPECT_NE(outcome.err.find(text), std::string::npos) << outcome.err;
    EXPECT_EQ(outcome.out, "");
  }
}

}  // namespace
}  // namespace barostat::testing
