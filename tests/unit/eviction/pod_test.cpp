#include "agent/model/pod.h"

#include <gtest/gtest.h>

#include "agent/base/documents.h"
#include "agent/policy/eviction/ranking.h"

namespace barostat {
namespace {

using policy::Protection;

Result<Pod> pod_of_yaml(const std::string& spec, const std::string& metadata = "",
                        const std::string& status = "") {
  const std::string text = "{metadata: {name: p, uid: u, " + metadata + "}, spec: {" + spec +
                           "}, status: {" + status + "}}";
  return pod_from_json(parse_documents(text, "pod").or_throw().at(0));
}

std::string asking(const std::string& memory, const std::string& more = "") {
  return "{resources: {requests: {memory: " + memory + "}}, " + more + "}";
}

TEST(PodModel, ComputesClassAndRequestAsKubernetesDoes) {
  const std::string limited = "{resources: {limits: {cpu: 1, memory: 100}}}";
  const std::string sidecar = asking("30", "restartPolicy: Always");
  const std::vector<std::tuple<std::string, Qos, std::int64_t>> cases{
      {"containers: [{}]", Qos::BestEffort, 0},
      {"containers: [" + asking("0") + "]", Qos::BestEffort, 0},
      {"containers: [{resources: {limits: {nvidia.com/gpu: 1}}}]", Qos::BestEffort, 0},
      {"containers: [{}], overhead: {memory: 7}", Qos::BestEffort, 0},
      {"containers: [{}], ephemeralContainers: [" + asking("5") + "]", Qos::BestEffort, 0},
      {"containers: [" + limited + "]", Qos::Guaranteed, 100},
      {"containers: [" + limited + "], overhead: {memory: 7}", Qos::Guaranteed, 107},
      {"containers: [" + limited + "], initContainers: [{}]", Qos::Burstable, 100},
      {"containers: [{resources: {limits: {memory: 100}}}]", Qos::Burstable, 100},
      {"containers: [{resources: {limits: {cpu: 1, memory: 1Ki}, requests: {cpu: 1000m, memory: "
       "1024}}}]",
       Qos::Guaranteed, 1024},
      {"containers: [{resources: {limits: {cpu: 1, memory: 9}, requests: {cpu: 999m}}}]",
       Qos::Burstable, 9},
      {"containers: [{resources: {limits: {cpu: 1, memory: 9}, requests: {memory: 0}}}]",
       Qos::Burstable, 0},
      {"containers: [" + asking("500m") + ", " + asking("500m") + "]", Qos::Burstable, 1},
      {"containers: [" + asking("7Ei") + ", " + asking("7Ei") + "]", Qos::Burstable, INT64_MAX},
      {"containers: [" + asking("10") + "], initContainers: [" + asking("50") + "]", Qos::Burstable,
       50},
      {"containers: [" + asking("10") + "], initContainers: [" + sidecar + ", " + asking("50") +
           "]",
       Qos::Burstable, 80},
      {"containers: [" + asking("40") + "], initContainers: [" + asking("50") + ", " + sidecar +
           "]",
       Qos::Burstable, 70},
      {"containers: [{}], resources: {limits: {cpu: 1, memory: 200}}", Qos::Guaranteed, 200},
      {"containers: [" + asking("10") + "], resources: {limits: {cpu: 1, memory: 200}}",
       Qos::Burstable, 10},
      {"containers: [" + limited + "], resources: {requests: {cpu: 2}}", Qos::Burstable, 100},
      {"containers: [" + asking("10") + "], resources: {requests: {memory: 50}}", Qos::Burstable,
       50},
      {"containers: [" + limited + "], resources: {}", Qos::BestEffort, 100},
  };
  for (const auto& [spec, qos, request] : cases) {
    const Pod pod = pod_of_yaml(spec).or_throw();
    EXPECT_EQ(name_of(pod.qos), name_of(qos)) << spec;
    EXPECT_EQ(pod.memory_request.count(), request) << spec;
  }
}

TEST(PodModel, TheStatusOutranksTheSpec) {
  const Pod pod = pod_of_yaml("containers: [" + asking("900", "name: a") + "]", "",
                              "qosClass: Guaranteed, phase: Failed, containerStatuses: "
                              "[{name: a, allocatedResources: {memory: 100}}]")
                      .or_throw();
  EXPECT_EQ(pod.qos, Qos::Guaranteed);
  EXPECT_EQ(pod.memory_request, Bytes(100));
  EXPECT_TRUE(pod.finished);

  const auto request_in_resize = [](const std::string& requests) {
    const std::string spec =
        "containers: [" + asking("10") + "], resources: {requests: " + requests + "}";
    return pod_of_yaml(spec, "", "allocatedResources: {cpu: 1, memory: 100}")
        .or_throw()
        .memory_request;
  };
  EXPECT_EQ(request_in_resize("{memory: 900}"), Bytes(100));
  EXPECT_EQ(request_in_resize("{cpu: 2}"), Bytes(10));
}

TEST(PodModel, KnowsWhatIsProtectedAndSurvivesBeingSaved) {
  const std::vector<std::tuple<std::string, std::string, Protection, std::string>> cases{
      {"priority: 1999999999", "namespace: kube-system", Protection::None, "u"},
      {"priority: 2000000000", "", Protection::Critical, "u"},
      {"priorityClassName: system-node-critical", "", Protection::Critical, "u"},
      {"", "annotations: {kubernetes.io/config.mirror: abc}", Protection::Static, "abc"},
      {"", "annotations: {kubernetes.io/config.source: file}", Protection::None, "u"},
      {"", "annotations: {kubernetes.io/config.mirror: u}", Protection::None, "u"},
      {"", "annotations: {kubernetes.io/config.source: api}", Protection::None, "u"},
      {"", "annotations: {barostat/protect: 'true'}", Protection::None, "u"},
      {"", "namespace: kube-system, annotations: {barostat/protect: 'true'}", Protection::Annotated,
       "u"},
      {"priority: 2000000000", "namespace: kube-system, annotations: {barostat/protect: 'true'}",
       Protection::Annotated, "u"},
      {"", "namespace: kube-system, annotations: {barostat/protect: 'false'}", Protection::None,
       "u"},
      {"containers: [{resources: {limits: {ephemeral-storage: 1Gi, memory: 5}}}]",
       "deletionTimestamp: x, deletionGracePeriodSeconds: 4, "
       "ownerReferences: [{kind: DaemonSet, name: d, controller: true}]",
       Protection::None, "u"},
  };
  for (const auto& [spec, metadata, protection, host_uid] : cases) {
    const Pod pod = pod_of_yaml(spec, metadata).or_throw();
    EXPECT_EQ(policy::protection_of(pod, {}), protection) << spec << metadata;
    EXPECT_EQ(pod.host_uid, host_uid) << metadata;
    const Json saved = parse_json(to_json_text(to_json(pod)), "saved").or_throw();
    EXPECT_TRUE(pod_from_json(saved).or_throw() == pod) << spec << metadata;
  }
}

TEST(PodModel, AnErrorNamesThePodAndTheField) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"containers: [{}, " + asking("1GB") + "]", "spec.containers[1].resources.requests.memory: "},
      {"containers: [" + asking("-1") + "]", "spec.containers[0].resources.requests.memory: "},
      {"containers: [" + asking("[1]") + "]", "spec.containers[0].resources.requests.memory: "},
      {"containers: [{resources: {limits: 5}}]",
       "spec.containers[0].resources.limits must be a map"},
      {"containers: main", "spec.containers must be a list"},
      {"priority: high", "spec.priority: \"high\""},
      {"priority: 3000000000", "spec.priority: \"3000000000\""},
  };
  for (const auto& [spec, start] : cases) {
    const auto pod = pod_of_yaml(spec);
    ASSERT_FALSE(pod) << spec;
    EXPECT_TRUE(pod.error().message.starts_with("pod default/p: " + start)) << pod.error().message;
  }
}

}  // namespace
}  // namespace barostat
