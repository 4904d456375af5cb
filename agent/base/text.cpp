#include "agent/base/text.h"

#include <fmt/format.h>
#include <iconv.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include "agent/base/utf8.h"

namespace barostat {
namespace {

constexpr std::string_view kWhiteSpace = " \t\r\n\v\f";

// Text that does not convert is returned as it is, for its parser to refuse.
std::string utf8_from_utf16(std::string input) {
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<std::intptr_t>(converter) == -1) return input;
  std::string output(input.size() * 2, '\0');
  char* in = input.data();
  char* out = output.data();
  std::size_t in_left = input.size();
  std::size_t out_left = output.size();
  iconv(converter, &in, &in_left, &out, &out_left);
  iconv_close(converter);
  output.resize(output.size() - out_left);
  return in_left == 0 ? output : input;
}

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  for (std::size_t j = 0; j < row.size(); ++j) row[j] = j;
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string_view trim(std::string_view text) {
  const auto first = text.find_first_not_of(kWhiteSpace);
  if (first == std::string_view::npos) return text.substr(text.size());
  return text.substr(first, text.find_last_not_of(kWhiteSpace) - first + 1);
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return lower;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (;;) {
    const auto end = text.find(separator);
    pieces.push_back(text.substr(0, end));
    if (end == std::string_view::npos) return pieces;
    text.remove_prefix(end + 1);
  }
}

std::vector<std::string_view> split_words(std::string_view text) {
  std::vector<std::string_view> words;
  for (text = trim(text); !text.empty(); text = trim(text.substr(words.back().size()))) {
    words.push_back(text.substr(0, text.find_first_of(kWhiteSpace)));
  }
  return words;
}

std::string join(const std::vector<std::string>& pieces, std::string_view separator) {
  return fmt::to_string(fmt::join(pieces, separator));
}

std::optional<std::int64_t> parse_integer(std::string_view text) {
  std::int64_t number = 0;
  const char* end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data(), end, number);
  if (parsed.ec != std::errc() || parsed.ptr != end) return std::nullopt;
  return number;
}

std::string normalize_saved_text(std::string_view text) {
  std::string converted;
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    converted = utf8_from_utf16(std::string(text));
    text = converted;
  }
  std::string clean;
  clean.reserve(text.size());
  for (std::size_t at = 0; at < text.size(); ++at) {
    // Files that were joined into one each bring their mark.
    if ((clean.empty() || clean.back() == '\n') && text.substr(at).starts_with("\xef\xbb\xbf")) {
      at += 2;
    } else if (text[at] != '\r') {
      clean += text[at];
    } else if (at + 1 == text.size() || text[at + 1] != '\n') {
      clean += '\n';
    }
  }
  return clean;
}

std::string printable(std::string_view text) {
  std::string safe;
  while (!text.empty()) {
    const auto [code, length] = first_character(text);
    if (length > 0 && !is_invisible(code)) {
      safe += text.substr(0, length);
    } else if (code == '\n') {
      safe += "\\n";
    } else if (code > 0xffff) {
      safe += fmt::format("\\U{:08x}", static_cast<std::uint32_t>(code));
    } else if (code >= 0xa0) {
      safe += fmt::format("\\u{:04x}", static_cast<std::uint32_t>(code));
    } else {
      safe += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
      text.remove_prefix(1);
      continue;
    }
    text.remove_prefix(length);
  }
  return safe;
}

std::string in_quotes(std::string_view text) {
  constexpr std::size_t kLongest = 120;
  return '"' + printable(text.substr(0, kLongest)) + (text.size() > kLongest ? "...\"" : "\"");
}

std::optional<bool> yes_or_no(std::string_view text) {
  const std::string word = lower_case(text);
  if (word == "true" || word == "yes" || word == "on" || word == "1") return true;
  if (word == "false" || word == "no" || word == "off" || word == "0") return false;
  return std::nullopt;
}

std::optional<std::string> closest_match(std::string_view text,
                                         const std::vector<std::string>& choices) {
  constexpr std::size_t kLongestSlip = 100;
  const std::string typed = lower_case(text.substr(0, kLongestSlip));
  std::optional<std::string> best;
  std::size_t best_distance = std::max<std::size_t>(2, typed.size() / 3) + 1;
  for (const auto& choice : choices) {
    const std::size_t distance = edit_distance(typed, lower_case(choice));
    if (distance < best_distance && distance < choice.size()) {
      best = choice;
      best_distance = distance;
    }
  }
  return best;
}

std::string cut_text(std::string_view text, std::size_t most_bytes) {
  if (text.size() <= most_bytes) return std::string(text);
  std::size_t length = most_bytes - 3;
  const auto continues_character = [](char byte) { return (byte & 0xC0) == 0x80; };
  while (length > 0 && continues_character(text[length])) --length;
  return std::string(text.substr(0, length)) + "...";
}

std::string wrap_words(std::string_view text, std::size_t width, std::string_view indent) {
  const std::string safe = printable(text);
  std::string lines;
  std::string line;
  for (const std::string_view word : split_words(safe)) {
    if (!line.empty() && line.size() + 1 + word.size() > width)
      lines += std::exchange(line, "") + "\n";
    line.append(line.empty() ? indent : " ").append(word);
  }
  return lines + line + "\n";
}

std::string format_bytes(Bytes bytes) {
  constexpr std::array kSuffixes{"", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"};
  auto value = static_cast<double>(bytes.count());
  std::size_t suffix = 0;
  for (; std::abs(value) >= 1024; ++suffix) value /= 1024;
  std::string number = fmt::format("{:.1f}", value);
  if (number.ends_with(".0")) number.resize(number.size() - 2);
  return number + kSuffixes.at(suffix);
}

std::string format_duration(Duration duration) {
  if (duration > 0s && duration < 1s) return fmt::format("{}ms", duration / 1ms);
  if (duration < 10s && duration % 1s >= 100ms) return fmt::format("{:.1f}s", seconds_of(duration));
  std::string text;
  if (duration >= 1h) text += fmt::format("{}h", duration / 1h);
  if (duration % 1h >= 1min) text += fmt::format("{}m", duration % 1h / 1min);
  if (duration % 1min >= 1s || text.empty()) text += fmt::format("{}s", duration % 1min / 1s);
  return text;
}

std::string describe_roughly(Duration time) {
  using namespace std::chrono;
  if (time < 90s) return "about a minute";
  if (time < 90min) return fmt::format("about {} minutes", round<minutes>(time).count());
  if (time < 48h) return fmt::format("about {} hours", round<hours>(time).count());
  return fmt::format("about {} days", round<days>(time).count());
}

}  // namespace barostat
