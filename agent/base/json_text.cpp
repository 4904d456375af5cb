#include <algorithm>
#include <nlohmann/json.hpp>

#include "agent/base/documents.h"
#include "agent/base/parsers.h"

namespace barostat {
namespace {

using LibraryJson = nlohmann::ordered_json;

struct LineCount {
  int read = 1;
  int of_last_token = 1;
  std::size_t bytes_read = 0;
};

// The library tells a handler no positions, so its input counts the lines.
struct LineCountingCursor {
  using iterator_category = std::input_iterator_tag;
  using value_type = char;
  using difference_type = std::ptrdiff_t;
  using pointer = const char*;
  using reference = const char&;

  const char* position;
  LineCount* lines;

  reference operator*() const { return *position; }
  LineCountingCursor& operator++() {
    ++lines->bytes_read;
    if (*position++ == '\n') {
      ++lines->read;
    } else {
      lines->of_last_token = lines->read;
    }
    return *this;
  }
  bool operator==(const LineCountingCursor& other) const { return position == other.position; }
};

class JsonTreeBuilder {
 public:
  JsonTreeBuilder(const LineCount& lines, const std::vector<std::string_view>& skipped_keys)
      : lines_(lines), skipped_keys_(skipped_keys) {}

  bool null() { return scalar(Json()); }
  bool boolean(bool value) { return scalar(value); }
  bool number_integer(std::int64_t value) { return scalar(value); }
  bool number_unsigned(std::uint64_t value) { return scalar(value); }
  bool number_float(double, const std::string& text) {
    return scalar(Json::scalar(Json::Kind::Number, text));
  }
  bool string(const std::string& text) { return skipping() || scalar(text); }
  static bool binary(const LibraryJson::binary_t&) { return false; }
  bool start_object(std::size_t) { return open(Json::object()); }
  bool start_array(std::size_t) { return open(Json::array()); }
  bool end_object() { return close(); }
  bool end_array() { return close(); }

  bool key(const std::string& key) {
    Open& top = open_.back();
    top.key = key;
    top.skip_value = top.skipped || std::count(skipped_keys_.begin(), skipped_keys_.end(), key) > 0;
    return true;
  }

  bool parse_error(std::size_t, const std::string&, const LibraryJson::exception& error) {
    // The library's message goes on to quote the input.
    std::string_view what = error.what();
    const auto dash = what.find(" - ");
    what = dash == std::string_view::npos ? "a number is out of range" : what.substr(dash + 3);
    cause = "not valid JSON: " + std::string(what.substr(0, what.find("; last read")));
    return false;
  }

  Json root;
  std::string cause;

 private:
  struct Open {
    Json container;
    std::string key;
    bool skipped;
    bool skip_value;
  };

  [[nodiscard]] bool skipping() const { return !open_.empty() && open_.back().skip_value; }

  bool scalar(Json value) {
    value.set_line(lines_.of_last_token);
    return add(std::move(value));
  }

  bool add(Json value) {
    if (skipping()) return true;
    if (open_.empty()) {
      root = std::move(value);
    } else if (Open& top = open_.back(); top.container.is_array()) {
      top.container.push_back(std::move(value));
    } else {
      top.container.append(std::move(top.key), std::move(value));
    }
    return true;
  }

  bool open(Json container) {
    if (open_.size() >= kMaxNesting) {
      cause = too_deep_cause();
      return false;
    }
    container.set_line(lines_.of_last_token);
    open_.push_back({std::move(container), "", skipping(), skipping()});
    return true;
  }

  bool close() {
    Json container = std::move(open_.back().container);
    open_.pop_back();
    return add(std::move(container));
  }

  const LineCount& lines_;
  const std::vector<std::string_view>& skipped_keys_;
  std::vector<Open> open_;
};

LibraryJson to_library_json(const Json& value) {
  switch (value.kind()) {
    case Json::Kind::Null: break;
    case Json::Kind::Boolean: return value.boolean() == true;
    case Json::Kind::String: return value.text();
    case Json::Kind::Number:
      if (const auto whole = value.integer()) return *whole;
      if (const auto number = value.number()) return *number;
      return value.text();
    case Json::Kind::Array: {
      auto items = LibraryJson::array();
      for (const auto& item : value.items()) items.push_back(to_library_json(item));
      return items;
    }
    case Json::Kind::Object: {
      auto members = LibraryJson::object();
      // Its keys are const, so each time that it grew it would copy every member whole.
      members.get_ref<LibraryJson::object_t&>().reserve(value.members().size());
      for (const auto& member : value.members())
        members[member.key] = to_library_json(member.value);
      return members;
    }
  }
  return nullptr;
}

std::string dump_json(const Json& value, int indent) {
  // ASCII only, so that no control code beyond it reaches a terminal.
  return to_library_json(value).dump(indent, ' ', true, LibraryJson::error_handler_t::replace);
}

}  // namespace

Result<Json> parse_json(std::string_view text, std::string_view source,
                        const std::vector<std::string_view>& skipped_keys) {
  LineCount lines;
  JsonTreeBuilder builder(lines, skipped_keys);
  if (!LibraryJson::sax_parse(LineCountingCursor{text.data(), &lines},
                              LineCountingCursor{text.data() + text.size(), &lines}, &builder)) {
    return parse_error_at(source, lines.of_last_token, builder.cause);
  }
  return std::move(builder.root);
}

Result<std::vector<Json>> parse_json_stream(std::string_view text, std::string_view source) {
  const std::vector<std::string_view> no_keys;
  LineCount lines;
  std::vector<Json> values;
  for (auto rest = text; !trim(rest).empty(); rest = text.substr(lines.bytes_read)) {
    JsonTreeBuilder builder(lines, no_keys);
    if (!LibraryJson::sax_parse(LineCountingCursor{rest.data(), &lines},
                                LineCountingCursor{rest.data() + rest.size(), &lines}, &builder,
                                LibraryJson::input_format_t::json, /*strict=*/false)) {
      return parse_error_at(source, lines.of_last_token, builder.cause);
    }
    if (!builder.root.is_object() && !builder.root.is_array()) {
      return parse_error_at(source, lines.of_last_token, "not valid JSON: expected end of input");
    }
    values.push_back(std::move(builder.root));
  }
  return values;
}

std::string to_json_text(const Json& value) { return dump_json(value, -1); }

std::string to_indented_json_text(const Json& value) { return dump_json(value, 2) + '\n'; }

}  // namespace barostat
