#include "agent/model/taint.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "agent/base/documents.h"
#include "agent/model/manifests.h"
#include "agent/model/node.h"

namespace barostat {
namespace {

TEST(TaintSpec, TakesKeysAndValuesUpToTheLimits) {
  const std::string name(63, 'n');
  for (const std::string& spec :
       {std::string("a:NoSchedule"), std::string("a.b-c/D_e.f=G-1:PreferNoSchedule"),
        fmt::format("{0}/{1}={1}:NoExecute", std::string(253, 'p'), name)}) {
    EXPECT_EQ(format_taint(parse_taint(spec).or_throw()), spec);
  }
  EXPECT_EQ(format_taint(parse_taint("a=:NoExecute").or_throw()), "a:NoExecute");
}

TEST(TaintSpec, SaysWhatIsWrong) {
  const std::vector<std::array<std::string, 2>> cases{
      {"a=b", "no effect"},
      {"a:", "effect is missing"},
      {"a:b:NoSchedule", "a second ':'"},
      {"a=b=c:NoSchedule", "value \"b=c\" is not valid"},
      {"a:Noexecute", "did you mean NoExecute?"},
      {"a:Forbid", "use one of NoSchedule, PreferNoSchedule, NoExecute"},
      {"=b:NoSchedule", "key is empty"},
      {"-a:NoSchedule", "at each end"},
      {"a/b/c:NoSchedule", "not valid"},
      {"/a:NoSchedule", "bad prefix"},
      {"Example.com/a:NoSchedule", "bad prefix"},
      {"a..b/a:NoSchedule", "bad prefix"},
      {std::string(64, 'n') + ":NoSchedule", "at most 63"},
      {std::string(254, 'p') + "/a:NoSchedule", "at most 253"},
      {"a=" + std::string(64, 'v') + ":NoSchedule", "at most 63"},
  };
  for (const auto& [spec, expected] : cases) {
    const auto taint = parse_taint(spec);
    ASSERT_FALSE(taint) << spec;
    EXPECT_NE(taint.error().message.find(expected), std::string::npos) << taint.error().message;
  }
}

TEST(NodeJson, KeepsTaintsAndConditionsAsTheyCame) {
  const Json json = parse_documents(R"(
metadata: {name: a}
spec:
  taints:
  - {key: k, value: v, effect: NoExecute, timeAdded: "2025-01-01T00:00:00Z"}
  - {key: k, effect: NoSchedule}
status:
  conditions: [{type: Ready, status: "True", reason: R, message: M}]
)",
                                    "node.yaml")
                        .or_throw()
                        .at(0);
  const Node node = node_from_json(json).or_throw();
  EXPECT_EQ(Json::array({to_json(node.taints.at(0)), to_json(node.taints.at(1))}),
            json["spec"]["taints"]);
  EXPECT_EQ(to_json(*find_condition(node, "Ready")), json["status"]["conditions"].items().at(0));
  EXPECT_EQ(find_condition(node, "DiskPressure"), nullptr);
}

TEST(Manifests, UnpacksEveryKindOfList) {
  const auto documents = parse_documents(R"(
{kind: List, items: [{kind: Node}, {kind: PodList, items: [{}, {}]}]}
---
[{kind: Job}, {}]
---
{kind: List, items: null}
---
{kind: AllowList}
)",
                                         "in.yaml")
                             .or_throw();
  std::string kinds;
  for (const Manifest& manifest : flatten_manifests(documents, "in.yaml", "Other").or_throw()) {
    kinds += manifest.kind + " ";
  }
  EXPECT_EQ(kinds, "Node Pod Pod Job Other AllowList ");
  EXPECT_TRUE(flatten_manifests(documents, "in.yaml").error().message.starts_with("in.yaml:4: "));
}

}  // namespace
}  // namespace barostat
