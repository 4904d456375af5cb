#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "agent/base/units.h"

namespace barostat {

std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);
// Keeps empty pieces.
std::vector<std::string_view> split(std::string_view text, char separator);
// Splits at runs of white space.
std::vector<std::string_view> split_words(std::string_view text);
std::string join(const std::vector<std::string>& pieces, std::string_view separator);
// The whole text as a decimal number, with an optional minus.
std::optional<std::int64_t> parse_integer(std::string_view text);

// True, yes, on and 1, or their opposites, in any case of letters.
std::optional<bool> yes_or_no(std::string_view text);

// Drops a byte order mark, and turns UTF-16 into UTF-8 and CRLF into LF.
std::string normalize_saved_text(std::string_view text);
// Escapes broken UTF-8, controls and invisible characters, for one line of a terminal.
std::string printable(std::string_view text);
// A user's value for a message: printable, cut if long, and in double quotes.
std::string in_quotes(std::string_view text);
// At most `most_bytes` of it, ending in "..." if it was cut. No character is split.
std::string cut_text(std::string_view text, std::size_t most_bytes);
// Printable lines of at most `width` bytes, but for a longer word. Each starts with `indent`.
std::string wrap_words(std::string_view text, std::size_t width, std::string_view indent = "");
// The choice that `text` is probably a slip for.
std::optional<std::string> closest_match(std::string_view text,
                                         const std::vector<std::string>& choices);

std::string format_bytes(Bytes bytes);           // 512, 100Mi, 1.5Gi
std::string format_duration(Duration duration);  // 250ms, 45s, 1m30s
std::string describe_roughly(Duration time);     // about 9 hours

}  // namespace barostat
