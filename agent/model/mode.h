#pragma once

#include <optional>
#include <string_view>

namespace barostat {

// How far barostat goes, least first.
enum class Mode { Observe, Taint, Evict };

enum class TaintKeys { Auto, Standard, Own };

constexpr std::string_view kModeAnnotation = "barostat/mode";

std::string_view name_of(Mode mode);
std::string_view name_of(TaintKeys keys);
std::optional<Mode> parse_mode(std::string_view text);

}  // namespace barostat
