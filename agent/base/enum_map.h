#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <utility>

namespace barostat {

// One value for each member of an enum that counts from 0.
template <class Enum, class T, std::size_t Size>
struct EnumMap {
  std::array<T, Size> values{};

  constexpr EnumMap() = default;
  // A table that is short does not compile.
  template <std::convertible_to<T>... Values>
  requires(sizeof...(Values) == Size) constexpr EnumMap(Values... all)
      : values{std::move(all)...} {}

  constexpr T& operator[](Enum key) { return values[static_cast<std::size_t>(key)]; }
  constexpr const T& operator[](Enum key) const { return values[static_cast<std::size_t>(key)]; }
  bool operator==(const EnumMap&) const = default;
};

}  // namespace barostat
