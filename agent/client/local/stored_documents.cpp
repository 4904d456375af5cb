#include "agent/client/local/stored_documents.h"

#include <utility>

#include "agent/base/documents.h"
#include "agent/base/files.h"
#include "agent/base/text.h"

namespace barostat::client {
namespace {

// While the parser reads, a private-use character stands in for a raw one.
struct StandIn {
  std::string raw;
  std::string substitute;
};

std::vector<StandIn> stand_ins_for(std::string_view text) {
  std::vector<std::string> characters{"\x7f", "\u2028", "\u2029", "\ufffe", "\uffff"};
  for (char control = '\x80'; control != '\xa0'; ++control) characters.push_back({'\xc2', control});
  std::vector<StandIn> stand_ins;
  std::string substitute = "\U0010ff80";
  for (const std::string& raw : characters) {
    if (text.find(raw) != text.npos) stand_ins.push_back({raw, substitute});
    ++substitute.back();
  }
  return stand_ins;
}

void replace_each(std::string& text, const std::string& from, const std::string& to) {
  std::string replaced;
  std::size_t start = 0;
  for (std::size_t at = 0; (at = text.find(from, start)) != text.npos; start = at + from.size()) {
    replaced.append(text, start, at - start).append(to);
  }
  text = replaced.append(text, start);
}

std::string with_raw_characters(std::string text, const std::vector<StandIn>& stand_ins) {
  for (const auto& [raw, substitute] : stand_ins) replace_each(text, substitute, raw);
  return text;
}

Json as_stored(const Json& value, const std::vector<StandIn>& stand_ins, bool in_taint) {
  const bool is_text = value.is_string() || (in_taint && value.boolean());
  Json stored = Json::scalar(is_text ? Json::Kind::String : value.kind(),
                             with_raw_characters(value.text(), stand_ins));
  stored.set_line(value.line());
  for (const Json& item : value.items()) stored.push_back(as_stored(item, stand_ins, in_taint));
  for (const auto& [key, member] : value.members()) {
    const bool is_taint_text = in_taint && (key == "key" || key == "value");
    stored.append(with_raw_characters(key, stand_ins),
                  as_stored(member, stand_ins, key == "taints" || is_taint_text));
  }
  return stored;
}

}  // namespace

Result<std::vector<Json>> parse_stored_documents(std::string_view text, const std::string& path) {
  std::string clean = normalize_saved_text(text);
  const auto stand_ins = stand_ins_for(clean);
  for (const auto& [raw, substitute] : stand_ins) replace_each(clean, raw, substitute);
  auto documents = parse_documents(clean, path);
  if (!documents) return documents;
  for (Json& document : *documents) document = as_stored(document, stand_ins, false);
  return documents;
}

Result<std::vector<Json>> read_stored_documents(const std::string& path) {
  const auto text = read_file(path, kMaxManifestFileSize);
  if (!text) return text.error();
  return parse_stored_documents(*text, path);
}

}  // namespace barostat::client
