#include "agent/model/marks.h"

#include <fmt/core.h>

#include <vector>

#include "agent/base/text.h"

namespace barostat {
namespace {

struct Mark {
  bool is_label = false;
  std::string key;
  std::string word;    // its value, trimmed and in lower case
  std::string source;  // for a message
};

// A key that only looks like `wanted` may be the user's own, so it is named in `slip` and no more.
std::vector<Mark> find_marks(const Json& metadata, std::string_view wanted, std::string& slip) {
  std::vector<Mark> marks;
  for (const bool is_label : {false, true}) {
    const char* kind = is_label ? "label" : "annotation";
    for (const auto& [key, value] : metadata[is_label ? "labels" : "annotations"].members()) {
      const std::string lower = lower_case(key);
      if (lower == wanted) {
        marks.push_back({is_label, key, lower_case(trim(value.text())),
                         fmt::format("the {} {}={}", kind, key, in_quotes(value.text()))});
      } else if (closest_match(lower, {std::string(wanted)})) {
        slip =
            fmt::format("the {} {} has no effect; did you mean {}?", kind, in_quotes(key), wanted);
      }
    }
  }
  return marks;
}

}  // namespace

ProtectMark read_protect_mark(const Json& metadata) {
  ProtectMark found;
  for (const Mark& mark : find_marks(metadata, kProtectAnnotation, found.slip)) {
    const auto answer = yes_or_no(mark.word);
    found.protects |= answer.value_or(true);
    if (!answer) found.slip = mark.source + " is neither true nor false, and counts as true";
  }
  return found;
}

ModeMark read_mode_mark(const Json& metadata) {
  ModeMark found;
  for (const Mark& mark : find_marks(metadata, kModeAnnotation, found.slip)) {
    const auto named = parse_mode(mark.word);
    if (!named) found.slip = mark.source + " is not observe, taint or evict, and counts as observe";
    if (found.mode && *found.mode <= named.value_or(Mode::Observe)) continue;
    found.mode = named.value_or(Mode::Observe);
    found.source = mark.source;
    found.removal = fmt::format("{} node {} {}-", mark.is_label ? "label" : "annotate",
                                metadata["name"].text(), mark.key);
  }
  return found;
}

}  // namespace barostat
