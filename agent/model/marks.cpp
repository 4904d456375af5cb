#include "agent/model/marks.h"

#include <fmt/core.h>

#include <charconv>
#include <cmath>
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

std::optional<double> parse_limit_share(std::string_view text) {
  if (!yes_or_no(text).value_or(true)) return 0;
  double percent = -1;
  const char* end = text.data() + text.size();
  const char* sign = std::from_chars(text.data(), end, percent, std::chars_format::fixed).ptr;
  if (trim({sign, end}) != "%" || !(percent >= 0.01 || percent == 0) || percent > 99.99)
    return std::nullopt;
  return std::round(percent * 100) / 10000;
}

LimitMark read_limit_mark(const Json& metadata) {
  LimitMark found;
  for (const Mark& mark : find_marks(metadata, kEvictAtLimitAnnotation, found.slip)) {
    const auto share = parse_limit_share(mark.word);
    if (found.share != 0) found.share = share.value_or(0);
    if (!share)
      found.slip = mark.source +
                   " is neither off nor a percentage under 100%, such as 90%, and counts as off";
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
