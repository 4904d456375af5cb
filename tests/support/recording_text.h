#pragma once

#include <fmt/core.h>

#include <map>
#include <string>

#include "agent/base/documents.h"
#include "tests/support/fake_pods.h"

namespace barostat::testing {

// A recording of a node with 8Gi, whose default threshold is 410Mi. Amounts are in MiB.
struct RecordingText {
  void add(const Json& pod) { text += R"({"pod": )" + to_json_text(pod) + "}\n"; }
  void add(const FakePod& pod) { add(pod.manifest("edge")); }
  void read(double second, std::int64_t available,
            const std::map<std::string, std::int64_t>& usage) {
    Json sizes = Json::object();
    for (const auto& [id, size] : usage) sizes.append(id, mebibytes(size));
    text += fmt::format(R"({{"time": {}, "resource": "memory", "available": {}{}}})",
                        1'767'225'600 + second, mebibytes(available).count(),
                        usage.empty() ? "" : ", \"usage\": " + to_json_text(sizes));
    text += '\n';
  }

  std::string text = R"({"recording": 1, "node": "edge", "capacity": {"memory": 8589934592}})"
                     "\n";
};

}  // namespace barostat::testing
