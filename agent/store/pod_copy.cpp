#include "agent/store/pod_copy.h"

#include "agent/base/documents.h"
#include "agent/base/files.h"
#include "agent/base/text.h"

namespace barostat::store {
namespace {

constexpr std::string_view kPodCopyName = "pods.jsonl";

}  // namespace

Result<std::vector<Pod>> read_pod_copy(const std::string& runtime_dir) {
  const std::string path = join_path(runtime_dir, kPodCopyName);
  const auto text = read_file(path, kMaxManifestFileSize);
  if (!text) return text.error();
  std::vector<Pod> pods;
  for (const std::string_view line : split(*text, '\n')) {
    if (line.empty()) continue;
    const auto json = parse_json(line, path);
    if (!json) return json.error();
    auto pod = pod_from_json(*json);
    if (!pod) return Error{path + ": " + pod.error().message};
    pods.push_back(std::move(*pod));
  }
  return pods;
}

bool has_pod_copy(const std::string& runtime_dir) {
  return path_exists(join_path(runtime_dir, kPodCopyName));
}

// One pod a line, so that no tree of the whole list is ever built.
StateFile pod_copy_file(std::vector<Pod> pods) {
  return {.name = std::string(kPodCopyName), .stream = [pods = std::move(pods)](FileDraft& file) {
            for (const Pod& pod : pods) file.append(to_json_text(to_json(pod)) + "\n");
          }};
}

}  // namespace barostat::store
