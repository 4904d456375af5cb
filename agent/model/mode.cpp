#include "agent/model/mode.h"

#include "agent/base/enum_map.h"

namespace barostat {

std::string_view name_of(Mode mode) {
  return EnumMap<Mode, std::string_view, 3>{{"observe", "taint", "evict"}}[mode];
}

std::string_view name_of(TaintKeys keys) {
  return EnumMap<TaintKeys, std::string_view, 3>{{"auto", "standard", "own"}}[keys];
}

std::optional<Mode> parse_mode(std::string_view text) {
  for (const Mode mode : {Mode::Observe, Mode::Taint, Mode::Evict}) {
    if (text == name_of(mode)) return mode;
  }
  return std::nullopt;
}

}  // namespace barostat
