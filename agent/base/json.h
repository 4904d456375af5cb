#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "agent/base/units.h"

namespace barostat {

// A JSON or YAML value that knows its line. The libraries parse and print (documents.h); this tree
// keeps their headers out of every other file, and gives both formats one reader.
class Json {
 public:
  enum class Kind : std::uint8_t { Null, Boolean, Number, String, Array, Object };
  struct Member;

  Json();
  Json(std::string text);
  Json(std::string_view text);
  Json(const char* text);
  Json(double number);
  template <std::integral T>
  Json(T value)
      : Json(std::same_as<T, bool> ? scalar(Kind::Boolean, value ? "true" : "false")
                                   : scalar(Kind::Number, std::to_string(value))) {}
  template <class Tag>
  Json(Measure<Tag> measure) : Json(measure.count()) {}
  template <class T>
  Json(const std::optional<T>& value) : Json(value ? Json(*value) : Json()) {}

  Json(const Json&);
  Json(Json&&) noexcept;
  Json& operator=(const Json&);
  Json& operator=(Json&&) noexcept;
  ~Json();

  static Json scalar(Kind kind, std::string text);
  static Json array(std::initializer_list<Json> items = {});
  static Json object();
  static Json object(std::initializer_list<Member> members);

  [[nodiscard]] Kind kind() const { return kind_; }
  [[nodiscard]] bool is_null() const { return kind_ == Kind::Null; }
  [[nodiscard]] bool is_string() const { return kind_ == Kind::String; }
  [[nodiscard]] bool is_array() const { return kind_ == Kind::Array; }
  [[nodiscard]] bool is_object() const { return kind_ == Kind::Object; }

  // A scalar as it was written; empty for null, arrays and objects.
  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] std::optional<std::int64_t> integer() const;
  [[nodiscard]] std::optional<double> number() const;
  [[nodiscard]] std::optional<bool> boolean() const;
  // Empty for a value of another kind.
  [[nodiscard]] const std::vector<Json>& items() const { return items_; }
  [[nodiscard]] const std::vector<Member>& members() const { return members_; }
  // Null when there is no such member, so that look-ups chain. Of two, the last counts.
  const Json& operator[](std::string_view key) const;
  [[nodiscard]] bool has(std::string_view key) const;
  // From 1; 0 for a value that was not read from text.
  [[nodiscard]] int line() const { return line_; }

  // The member to write to. Makes this an object, and adds the member, as needed.
  Json& at(std::string_view key);
  // Adds a member without looking for one of the same key.
  void append(std::string key, Json value);
  void erase(std::string_view key);
  void push_back(Json item);
  void set_line(int line) { line_ = line; }

  // Ignores lines and the order of members.
  bool operator==(const Json& other) const;

 private:
  Kind kind_ = Kind::Null;
  int line_ = 0;
  std::string text_;
  std::vector<Json> items_;
  std::vector<Member> members_;
};

struct Json::Member {
  std::string key;
  Json value;
};

inline Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

}  // namespace barostat
