// kubectl's YAML parser is a port of libyaml, so the two agree on what is well formed.

#include <yaml.h>

#include <algorithm>
#include <map>
#include <memory>
#include <utility>

#include "agent/base/parsers.h"
#include "agent/base/utf8.h"

namespace barostat {
namespace {

struct YamlRefusal {
  int line;
  std::string cause;
};

int line_of(const yaml_mark_t& mark) { return static_cast<int>(mark.line) + 1; }

std::string yaml_string(const yaml_char_t* text) {
  return text == nullptr ? "" : reinterpret_cast<const char*>(text);
}

Json resolve_plain_scalar(std::string text) {
  if (text.empty() || text == "~" || text == "null" || text == "Null" || text == "NULL") return {};
  for (const Json::Kind kind : {Json::Kind::Boolean, Json::Kind::Number}) {
    Json value = Json::scalar(kind, text);
    if (value.boolean() || value.number()) return value;
  }
  return {std::move(text)};
}

// Text copied from a web page is indented with such spaces. To YAML they are letters, so that the
// line would silently become a field of another mapping.
void refuse_leading_odd_space(std::string_view text, int line) {
  text.remove_prefix(std::min(text.find_first_not_of(" -"), text.size()));
  const char32_t code = first_character(text).code;
  if (!is_odd_space(code) && (code < 0xa0 || !is_invisible(code))) return;
  throw YamlRefusal{line,
                    fmt::format("not valid YAML: U+{:04X}, a no-break or other special space, "
                                "stands for an ordinary one; replace it",
                                static_cast<std::uint32_t>(code))};
}

class YamlTreeBuilder {
 public:
  std::vector<Json> documents;

  void take(const yaml_event_t& event) {
    const int line = line_of(event.start_mark);
    switch (event.type) {
      case YAML_DOCUMENT_START_EVENT: return anchors_.clear();
      case YAML_SCALAR_EVENT: return add_scalar(event, line);
      case YAML_ALIAS_EVENT: return add_alias(yaml_string(event.data.alias.anchor), line);
      case YAML_SEQUENCE_START_EVENT:
        return open(Json::array(), yaml_string(event.data.sequence_start.anchor), line);
      case YAML_MAPPING_START_EVENT:
        return open(Json::object(), yaml_string(event.data.mapping_start.anchor), line);
      case YAML_SEQUENCE_END_EVENT:
      case YAML_MAPPING_END_EVENT: return close();
      default: return;
    }
  }

 private:
  struct Open {
    Json container;
    std::string anchor;
    std::optional<Json> key;
    bool merges = false;  // the key is a bare <<
  };

  void add_scalar(const yaml_event_t& event, int line) {
    const auto& scalar = event.data.scalar;
    std::string text(reinterpret_cast<const char*>(scalar.value), scalar.length);
    const std::string tag = yaml_string(scalar.tag);
    const bool plain = scalar.style == YAML_PLAIN_SCALAR_STYLE && tag.empty();
    if (!open_.empty() && open_.back().container.is_object()) {
      Open& top = open_.back();
      if (plain && (!top.key || top.key->line() < line)) refuse_leading_odd_space(text, line);
      if (!top.key) top.merges = plain && text == "<<";
    }
    const bool typed = tag == YAML_INT_TAG || tag == YAML_FLOAT_TAG || tag == YAML_BOOL_TAG ||
                       tag == YAML_NULL_TAG;
    Json value = plain || typed ? resolve_plain_scalar(std::move(text)) : Json(std::move(text));
    value.set_line(line);
    add(std::move(value), yaml_string(scalar.anchor));
  }

  void add_alias(const std::string& anchor, int line) {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) {
      throw YamlRefusal{line,
                        "not valid YAML: an alias refers to no earlier value; put text that "
                        "starts with * in quotes"};
    }
    charge_copy(found->second, open_.size(), line);
    add(found->second, "");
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

  // As in kubectl, a merge overrides the keys above it, and the first of a list counts most.
  static void merge_into(Json& mapping, const Json& merged) {
    if (!merged.is_array() && !merged.is_object()) {
      throw YamlRefusal{merged.line(), "not valid YAML: << needs a mapping, or a list of them"};
    }
    for (auto item = merged.items().rbegin(); item != merged.items().rend(); ++item) {
      merge_into(mapping, *item);
    }
    for (const auto& member : merged.members()) mapping.at(member.key) = member.value;
  }

  void add(Json value, const std::string& anchor) {
    if (!anchor.empty()) {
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
      if (std::exchange(top.merges, false)) {
        merge_into(top.container, value);
      } else {
        top.container.append(top.key->text(), std::move(value));
      }
      top.key.reset();
    }
  }

  void open(Json container, std::string anchor, int line) {
    if (open_.size() >= kMaxNesting) throw YamlRefusal{line, too_deep_cause()};
    container.set_line(line);
    open_.push_back({std::move(container), std::move(anchor)});
  }

  void close() {
    Open closed = std::move(open_.back());
    open_.pop_back();
    add(std::move(closed.container), closed.anchor);
  }

  std::vector<Open> open_;
  std::map<std::string, Json> anchors_;
  Bytes copied_;
};

struct LineSpan {
  int first = 0;
  int last = 0;
};

// The parser stops where the text can no longer be YAML, which may be far below the slip.
[[noreturn]] void refuse_syntax(const yaml_parser_t& parser, std::string_view text,
                                LineSpan last_quoted) {
  if (parser.problem == nullptr) throw std::bad_alloc();
  const std::string_view context = parser.context == nullptr ? "" : parser.context;
  int line = line_of(parser.problem_mark);
  if (parser.error == YAML_READER_ERROR) {
    const std::string_view read = text.substr(0, parser.problem_offset);
    line = static_cast<int>(std::count(read.begin(), read.end(), '\n')) + 1;
  } else if (context == "while scanning a simple key") {
    line = line_of(parser.context_mark);
  }
  const bool never_closed = context == "while scanning a quoted scalar";
  if (never_closed || (last_quoted.first < line && last_quoted.last == line)) {
    throw YamlRefusal{never_closed && last_quoted.last != line_of(parser.context_mark)
                          ? line_of(parser.context_mark)
                          : last_quoted.first,
                      "not valid YAML: a quote opens on this line and is not closed; close it"};
  }
  // After a colon, one makes the line plain text, and the parser notices only at the next line.
  const auto lines = split(text, '\n');
  for (int at = std::max(context.empty() ? line - 1 : line, 1); at <= line; ++at) {
    if (static_cast<std::size_t>(at) > lines.size()) break;
    for (const auto part : split(lines[at - 1], ':')) refuse_leading_odd_space(part, at);
  }
  const std::string start =
      context.empty() ? "" : fmt::format(" {} from line {}", context, line_of(parser.context_mark));
  throw YamlRefusal{line, fmt::format("not valid YAML: {}{}; check the indentation (spaces only), "
                                      "quotes and brackets",
                                      parser.problem, start)};
}

std::vector<Json> read_yaml_events(std::string_view text) {
  yaml_parser_t parser;
  if (yaml_parser_initialize(&parser) == 0) throw std::bad_alloc();
  const std::unique_ptr<yaml_parser_t, void (*)(yaml_parser_t*)> owner(&parser, yaml_parser_delete);
  yaml_parser_set_input_string(&parser, reinterpret_cast<const yaml_char_t*>(text.data()),
                               text.size());
  YamlTreeBuilder builder;
  LineSpan last_quoted;
  for (;;) {
    yaml_event_t event;
    if (yaml_parser_parse(&parser, &event) == 0) refuse_syntax(parser, text, last_quoted);
    const std::unique_ptr<yaml_event_t, void (*)(yaml_event_t*)> held(&event, yaml_event_delete);
    if (event.type == YAML_STREAM_END_EVENT) return std::move(builder.documents);
    if (event.type == YAML_SCALAR_EVENT &&
        (event.data.scalar.style == YAML_SINGLE_QUOTED_SCALAR_STYLE ||
         event.data.scalar.style == YAML_DOUBLE_QUOTED_SCALAR_STYLE)) {
      last_quoted = {line_of(event.start_mark), line_of(event.end_mark)};
    }
    builder.take(event);
  }
}

}  // namespace

Result<std::vector<Json>> parse_yaml(std::string_view text, std::string_view source) {
  try {
    return read_yaml_events(valid_utf8(text));
  } catch (const YamlRefusal& refusal) {
    return parse_error_at(source, refusal.line, refusal.cause);
  }
}

}  // namespace barostat
