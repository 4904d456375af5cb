// The keys that people put on a Pod or a Node. Each counts as an annotation or as a label, in any
// case of letters. A value that is not understood holds barostat back.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "agent/base/json.h"
#include "agent/model/mode.h"

namespace barostat {

constexpr std::string_view kModeAnnotation = "barostat/mode";
constexpr std::string_view kProtectAnnotation = "barostat/protect";
constexpr std::string_view kEvictAtLimitAnnotation = "barostat/evict-at-limit";

// A `slip` names a value or a key that is probably a mistake, and says how it was taken.
struct ProtectMark {
  bool protects = false;
  std::string slip;
};

struct LimitMark {
  std::optional<double> share;  // 0 for off
  std::string slip;
};

struct ModeMark {
  std::optional<Mode> mode;  // the lowest that is asked for
  std::string source;        // as in: the annotation barostat/mode="observe"
  std::string removal;  // the end of a kubectl command, as in: annotate node edge barostat/mode-
  std::string slip;
};

ProtectMark read_protect_mark(const Json& metadata);
// "90%" gives 0.9, and "off" 0. None for what is neither, and for 100% or more.
std::optional<double> parse_limit_share(std::string_view text);
LimitMark read_limit_mark(const Json& metadata);
ModeMark read_mode_mark(const Json& metadata);

}  // namespace barostat
