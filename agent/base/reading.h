#pragma once

#include <optional>
#include <string>
#include <utility>

#include "agent/base/units.h"

namespace barostat {

enum class Health {
  Known,
  Unknown,      // could not be read this time
  Unsupported,  // this host does not have it
};

// A measurement, or the reason why there is none. Never a silent zero.
template <class T>
class Reading {
 public:
  Reading() = default;
  Reading(T value) : value_(std::move(value)), health_(Health::Known), why_() {}

  static Reading unknown(std::string why) { return Reading(Health::Unknown, std::move(why)); }
  static Reading unsupported(std::string why) {
    return Reading(Health::Unsupported, std::move(why));
  }
  // Passes on the absence of another reading.
  template <class U>
  static Reading absent_like(const Reading<U>& other) {
    return Reading(other.health(), other.why());
  }

  explicit operator bool() const { return value_.has_value(); }
  [[nodiscard]] const std::optional<T>& if_known() const { return value_; }
  const T& operator*() const { return value_.value(); }
  const T* operator->() const { return &value_.value(); }
  [[nodiscard]] Health health() const { return health_; }
  [[nodiscard]] const std::string& why() const { return why_; }

 private:
  Reading(Health health, std::string why) : health_(health), why_(std::move(why)) {}

  std::optional<T> value_;
  Health health_ = Health::Unknown;
  std::string why_ = "not read yet";
};

// How much of a resource is left.
struct Level {
  Amount available;
  Amount capacity;
  Amount unusable{};  // counted as available, though the kernel may refuse to hand it out
};

}  // namespace barostat
