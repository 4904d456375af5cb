#pragma once

#include <array>
#include <functional>
#include <string>
#include <vector>

#include "agent/explain/scene.h"

namespace barostat::explain {

// The pods and nodes to report on. Where a pod could go is still judged on all nodes.
struct Question {
  std::vector<Workload> pods;
  std::vector<std::string> nodes;  // sorted
};

inline constexpr std::array kNotJudged{
    "free resources",  "host ports", "volumes",
    "topology spread", "scoring",    "the kubelet's own admission under pressure"};

// A report grows as pods times nodes, so it is handed over a pod at a time.
using TextSink = std::function<void(const std::string&)>;

void write_text_report(const Scene& scene, const Question& question, const TextSink& write);
void write_json_report(const Scene& scene, const Question& question, const TextSink& write);

}  // namespace barostat::explain
