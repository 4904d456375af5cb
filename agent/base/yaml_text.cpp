#include <unistd.h>
#include <yaml-cpp/emitter.h>
#include <yaml-cpp/emitterstyle.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <sstream>

#include "agent/base/documents.h"
#include "agent/base/files.h"
#include "agent/base/parse_errors.h"

namespace barostat {
namespace {

Json::Kind kind_of_plain_scalar(std::string_view text) {
  for (const auto* word : {"true", "True", "TRUE", "false", "False", "FALSE"}) {
    if (text == word) return Json::Kind::Boolean;
  }
  if (text.starts_with('+')) text.remove_prefix(1);
  double number = 0;
  const char* end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data(), end, number);
  const bool numeric = parsed.ec == std::errc() && parsed.ptr == end &&
                       text.find_first_not_of("0123456789+-.eE") == std::string_view::npos;
  return numeric ? Json::Kind::Number : Json::Kind::String;
}

struct YamlRefusal {
  int line;
  std::string cause;
};

class YamlTreeBuilder : public YAML::EventHandler {
 public:
  std::vector<Json> documents;

  void OnDocumentStart(const YAML::Mark& mark) override {
    // Given a stray comma, the library would report empty documents for ever.
    if (mark.pos == document_start_) refuse(mark, "not valid YAML: unexpected character");
    document_start_ = mark.pos;
    anchors_.clear();
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    add(on_line(Json(), mark), anchor);
  }
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    const auto kind = tag == "?" ? kind_of_plain_scalar(text) : Json::Kind::String;
    add(on_line(Json::scalar(kind, text), mark), anchor);
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) refuse(mark, "an alias refers to the value that holds it");
    charge_copy(found->second, open_.size(), mark.line + 1);
    add(found->second, YAML::NullAnchor);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string&, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value) override {
    open(Json::array(), mark, anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string&, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value) override {
    open(Json::object(), mark, anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  struct Open {
    Json container;
    YAML::anchor_t anchor;
    std::optional<Json> key;
  };

  [[noreturn]] static void refuse(const YAML::Mark& mark, std::string cause) {
    throw YamlRefusal{mark.line + 1, std::move(cause)};
  }

  static Json on_line(Json value, const YAML::Mark& mark) {
    value.set_line(mark.line + 1);
    return value;
  }

  // Aliases of aliases let a few lines stand for gigabytes.
  void charge_copy(const Json& value, std::size_t depth, int line) {
    copied_ += Bytes(static_cast<std::int64_t>(sizeof(Json::Member) + value.text().size()));
    if (depth > kMaxNesting) throw YamlRefusal{line, too_deep_cause()};
    if (copied_ > kMaxManifestFileSize) {
      throw YamlRefusal{line, "aliases expand past the size limit of " +
                                  format_bytes(kMaxManifestFileSize) + "; write the values out"};
    }
    for (const auto& item : value.items()) charge_copy(item, depth + 1, line);
    for (const auto& member : value.members()) {
      copied_ += Bytes(static_cast<std::int64_t>(member.key.size()));
      charge_copy(member.value, depth + 1, line);
    }
  }

  static void merge_into(Json& mapping, const Json& defaults) {
    for (const auto& item : defaults.items()) merge_into(mapping, item);
    for (const auto& member : defaults.members()) {
      if (!mapping.has(member.key)) mapping.append(member.key, member.value);
    }
  }

  void add(Json value, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) {
      charge_copy(value, 0, value.line());
      anchors_[anchor] = value;
    }
    if (open_.empty()) {
      if (!value.is_null()) documents.push_back(std::move(value));
    } else if (Open& top = open_.back(); top.container.is_array()) {
      top.container.push_back(std::move(value));
    } else if (!top.key) {
      if (value.is_array() || value.is_object()) {
        throw YamlRefusal{value.line(), "a key must be plain text; render a template first"};
      }
      top.key = std::move(value);
    } else {
      add_member(top.container, *std::exchange(top.key, std::nullopt), std::move(value));
    }
  }

  static void add_member(Json& mapping, const Json& key, Json value) {
    // The library places a missing value on the line of whatever comes next.
    if (value.is_null()) value.set_line(key.line());
    if (key.text() == "<<") {
      merge_into(mapping, value);
    } else {
      mapping.append(key.text(), std::move(value));
    }
  }

  void open(Json container, const YAML::Mark& mark, YAML::anchor_t anchor) {
    if (open_.size() >= kMaxNesting) refuse(mark, too_deep_cause());
    open_.push_back({on_line(std::move(container), mark), anchor, std::nullopt});
  }

  void close() {
    Open closed = std::move(open_.back());
    open_.pop_back();
    add(std::move(closed.container), closed.anchor);
  }

  std::vector<Open> open_;
  std::map<YAML::anchor_t, Json> anchors_;
  Bytes copied_;
  int document_start_ = -1;
};

// The library's scanner swallows all open brackets before its parser sees the first.
void refuse_bracket_flood(std::string_view text) {
  constexpr int kBeyondStrayBracketsInStrings = 100 * kMaxNesting;
  int depth = 0;
  int line = 1;
  for (const char letter : text) {
    if (letter == '\n') ++line;
    if (letter == '[' || letter == '{') ++depth;
    if (letter == ']' || letter == '}') depth = std::max(depth - 1, 0);
    if (depth > kBeyondStrayBracketsInStrings) throw YamlRefusal{line, too_deep_cause()};
  }
}

Result<std::vector<Json>> parse_yaml(const std::string& text, std::string_view source) {
  try {
    refuse_bracket_flood(text);
    std::istringstream stream(text);
    YAML::Parser parser(stream);
    YamlTreeBuilder builder;
    while (parser.HandleNextDocument(builder)) {
    }
    return std::move(builder.documents);
  } catch (const YamlRefusal& refusal) {
    return parse_error_at(source, refusal.line, refusal.cause);
  } catch (const YAML::Exception& error) {
    return parse_error_at(source, std::max(error.mark.line + 1, 1),
                          "not valid YAML: " + printable(error.msg) +
                              "; check the indentation (spaces only), quotes and brackets");
  }
}

// Kubernetes reads YAML 1.1, where dates, 0x1f and "no" are not text either.
bool needs_yaml_quotes(const std::string& text) {
  const std::string lower = lower_case(text);
  for (const auto* word : {"true", "false", "yes", "no", "on", "off", "y", "n", "null", "<<"}) {
    if (lower == word) return true;
  }
  return text.empty() || text.find_first_of("0123456789+-.~=") == 0;
}

void emit_yaml(YAML::Emitter& out, const Json& value) {
  const bool empty = value.items().empty() && value.members().empty();
  if (value.is_null()) {
    out << YAML::Null;
  } else if (value.is_array()) {
    out << (empty ? YAML::Flow : YAML::Block) << YAML::BeginSeq;
    for (const auto& item : value.items()) emit_yaml(out, item);
    out << YAML::EndSeq;
  } else if (value.is_object()) {
    out << (empty ? YAML::Flow : YAML::Block) << YAML::BeginMap;
    for (const auto& member : value.members()) {
      emit_yaml(out, member.key);
      emit_yaml(out, member.value);
    }
    out << YAML::EndMap;
  } else {
    if (value.is_string() && needs_yaml_quotes(value.text())) out << YAML::DoubleQuoted;
    out << value.text();
  }
}

}  // namespace

Result<std::vector<Json>> parse_documents(std::string_view text, std::string_view source) {
  const std::string clean = normalize_saved_text(text);
  const std::string_view content = trim(clean);
  if (!content.starts_with('{') && !content.starts_with('[')) return parse_yaml(clean, source);

  // The JSON parser is far quicker, but YAML's flow style starts the same way.
  auto json = parse_json(clean, source);
  if (json) {
    std::vector<Json> documents;
    documents.push_back(std::move(*json));
    return documents;
  }
  auto yaml = parse_yaml(clean, source);
  if (!yaml && trim(content.substr(1)).starts_with('"')) return json.error();
  return yaml;
}

Result<std::vector<Json>> read_documents(const std::string& path, Bytes limit) {
  const std::string source = path == "-" ? "standard input" : path;
  const auto text = path == "-" ? read_to_end(STDIN_FILENO, source, limit) : read_file(path, limit);
  if (!text) return text.error();
  return parse_documents(*text, source);
}

std::string to_yaml_text(const Json& value) {
  YAML::Emitter out;
  emit_yaml(out, value);
  return std::string(out.c_str(), out.size()) + '\n';
}

}  // namespace barostat
