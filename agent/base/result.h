#pragma once

#include <stdexcept>
#include <string>
#include <utility>
#include <variant>

namespace barostat {

// Names the place, the bad value and the remedy.
struct Error {
  std::string message;
  int system_code = 0;  // errno, where a system call failed
};

// Bad flags, files or manifests at start-up. Ends a command with exit status 2.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The value of a Result that has nothing to return.
struct Done {};

template <class T, class E = Error>
class [[nodiscard]] Result {
 public:
  Result(T value) : outcome_(std::in_place_index<0>, std::move(value)) {}
  Result(E error) : outcome_(std::in_place_index<1>, std::move(error)) {}

  explicit operator bool() const { return outcome_.index() == 0; }
  T& operator*() { return std::get<0>(outcome_); }
  const T& operator*() const { return std::get<0>(outcome_); }
  T* operator->() { return &**this; }
  const T* operator->() const { return &**this; }
  [[nodiscard]] const E& error() const { return std::get<1>(outcome_); }

  T or_throw() && {
    if (!*this) throw InputError(error().message);
    return std::move(**this);
  }

 private:
  std::variant<T, E> outcome_;
};

}  // namespace barostat
