// What the API server sends: a watch stream, from its bytes to the pods and nodes in it.
#include "agent/base/documents.h"
#include "agent/base/line_splitter.h"
#include "agent/base/text.h"
#include "agent/client/kubernetes/watch_event.h"
#include "agent/model/node.h"
#include "agent/model/pod.h"
#include "agent/policy/eviction/ranking.h"
#include "tests/fuzz/targets.h"

namespace barostat::fuzz {
namespace {

constexpr std::size_t kMaxFuzzLineBytes = 2000;

struct SplitStream {
  std::vector<std::string> lines;
  bool fits = true;

  bool operator==(const SplitStream&) const = default;
};

SplitStream split_in_pieces(std::string_view stream, std::size_t piece_bytes) {
  LineSplitter splitter(kMaxFuzzLineBytes);
  SplitStream result;
  for (std::size_t at = 0; at < stream.size(); at += piece_bytes) {
    result.fits = splitter.feed(stream.substr(at, piece_bytes),
                                [&](std::string_view line) { result.lines.emplace_back(line); });
    require(splitter.unfinished().size() <= kMaxFuzzLineBytes, "no more than the limit is held");
  }
  return result;
}

void check_watched_object(const Json& object) {
  // As text, because printing drops a repeated key and respells 1.50.
  const std::string printed = to_json_text(object);
  require(to_json_text(parse_json(printed, "copy").or_throw()) == printed, "JSON reads back");
  if (const auto node = node_from_json(object)) {
    require(node->taints.size() == object["spec"]["taints"].items().size(), "no taint is dropped");
  }
  const auto pod = pod_from_json(object);
  if (!pod) return;
  require(pod->memory_request >= Bytes(0) && pod->storage_request >= Bytes(0),
          "no request is negative");
  require(pod->priority < kCriticalPriority ||
              policy::protection_of(*pod, {}) != policy::Protection::None,
          "a critical pod is protected");
  require(pod_from_json(to_json(*pod)).or_throw() == *pod, "a pod reads back from its saved copy");
}

}  // namespace

void check_watch_stream(std::string_view input) {
  const SplitStream whole = split_in_pieces(input, input.size());
  require(split_in_pieces(input, 1 + input.size() % 13) == whole,
          "where the stream is split does not matter");
  for (const std::string& line : whole.lines) {
    bool delivered = false;
    const auto error = client::deliver_watch_line(
        line, {"managedFields"}, [&](const std::string&, const Json& object) {
          require(object.is_object(), "an event has an object");
          check_watched_object(object);
          delivered = true;
          return std::optional<client::ApiError>();
        });
    require(trim(line).empty() || delivered != error.has_value(),
            "a line is an event or an error, never lost");
  }
}

}  // namespace barostat::fuzz
