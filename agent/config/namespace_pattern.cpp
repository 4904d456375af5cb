#include "agent/config/namespace_pattern.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <string>

#include "agent/base/text.h"
#include "agent/config/values.h"

namespace barostat::config {
namespace {

// A namespace's name is a DNS label.
constexpr std::size_t kLongestNamespace = 63;
constexpr std::string_view kNamespaceEnds = "abcdefghijklmnopqrstuvwxyz0123456789";

// The length of the first piece of a glob: a character, an escaped one, or a set in brackets.
std::size_t glob_piece_length(std::string_view glob) {
  if (glob.starts_with('\\')) return std::min<std::size_t>(2, glob.size());
  if (!glob.starts_with('[')) return 1;
  for (std::size_t at = 1; at < glob.size(); ++at) {
    if (glob[at] == ']') return at + 1;
    // A class such as [:digit:] has a bracket of its own.
    if (glob.substr(at).starts_with("[:")) at = std::min(glob.find(']', at), glob.size());
  }
  return 1;
}

bool piece_matches_any(const std::string& piece, std::string_view characters) {
  return std::any_of(characters.begin(), characters.end(), [&](char character) {
    return fnmatch(piece.c_str(), std::string(1, character).c_str(), 0) == 0;
  });
}

bool can_match_namespace(std::string_view glob) {
  std::size_t shortest = 0;
  for (std::string_view rest = glob; !rest.empty();) {
    const std::string piece(rest.substr(0, glob_piece_length(rest)));
    const bool at_an_end = rest.size() == glob.size() || rest.size() == piece.size();
    if (!piece_matches_any(piece, kNamespaceEnds) && (at_an_end || !piece_matches_any(piece, "-")))
      return false;
    if (piece != "*") ++shortest;
    rest.remove_prefix(piece.size());
  }
  return shortest <= kLongestNamespace;
}

Result<Done> check_namespace_pattern(std::string_view pattern) {
  if (can_match_namespace(pattern)) return Done{};
  const std::string lower = lower_case(pattern);
  return Error{fmt::format("{} can match no namespace: write {}", in_quotes(pattern),
                           can_match_namespace(lower)
                               ? printable(lower)
                               : "names of a-z, 0-9 and inner dashes, at most 63 long, or globs "
                                 "such as team-*, with commas between them")};
}

}  // namespace

Result<std::vector<std::string_view>> parse_namespace_patterns(std::string_view text) {
  std::vector<std::string_view> patterns = list_items(text);
  // [db] is a list of one name, and also a glob for two names of one letter.
  if (patterns.size() == 1 && patterns.front() != text && can_match_namespace(text)) {
    if (!can_match_namespace(patterns.front())) patterns.clear();
    patterns.push_back(text);
  }
  for (const std::string_view pattern : patterns) {
    if (const auto checked = check_namespace_pattern(pattern); !checked) return checked.error();
  }
  return patterns;
}

}  // namespace barostat::config
