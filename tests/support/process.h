#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tests/support/temp_dir.h"

namespace barostat::testing {

using Arguments = std::vector<std::string>;

Arguments operator+(Arguments first, const Arguments& second);

// A child that is killed with the object. `environment` holds NAME=VALUE entries to add.
class Process {
 public:
  explicit Process(const Arguments& command, const std::string& input = "",
                   const Arguments& environment = {});
  ~Process();

  [[nodiscard]] int pid() const { return pid_; }
  void signal(int number) const;
  bool running();
  // The exit status, or 128 + the signal. Throws if it has not ended within five minutes.
  int wait();
  [[nodiscard]] std::string out() const;
  [[nodiscard]] std::string err() const;

 private:
  TempDir files_;
  int pid_ = 0;
  std::optional<int> status_;
};

struct Outcome {
  int status = 0;
  std::string out;
  std::string err;
};

Outcome run_program(const Arguments& command, const std::string& input = "",
                    const Arguments& environment = {});
Outcome run_barostat(const Arguments& arguments, const std::string& input = "",
                     const Arguments& environment = {});
bool on_path(const std::string& program);

}  // namespace barostat::testing
