#pragma once

#include <array>
#include <cstddef>

namespace barostat {

// One value for each member of an enum that counts from 0.
template <class Enum, class T, std::size_t Size>
struct EnumMap {
  std::array<T, Size> values{};

  T& operator[](Enum key) { return values[static_cast<std::size_t>(key)]; }
  const T& operator[](Enum key) const { return values[static_cast<std::size_t>(key)]; }
  bool operator==(const EnumMap&) const = default;
};

}  // namespace barostat
