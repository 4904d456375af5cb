#pragma once

#include <string>
#include <string_view>

namespace barostat {

struct Character {
  char32_t code = 0;
  std::size_t length = 0;  // in bytes; 0 where the text is empty or not UTF-8
};

Character first_character(std::string_view text);
// Each byte that is not UTF-8 becomes U+FFFD, as it does in kubectl.
std::string valid_utf8(std::string_view text);

// Controls, and what has no shape of its own: it hides, joins or reorders the text around it.
bool is_invisible(char32_t code);
// Looks like a space, and is not the ASCII one.
bool is_odd_space(char32_t code);

}  // namespace barostat
