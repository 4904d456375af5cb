#pragma once

#include <optional>
#include <string>

#include "agent/base/json.h"
#include "tests/support/fake_host.h"
#include "tests/support/process.h"

namespace barostat::testing {

// `barostat run` on a fake host, with a metrics port and a runtime folder of its own. Unless
// `flags` say otherwise the transition period is 1 s, and the disk thresholds are off, because the
// fake host lies on a real disk; with --config, both are left to that file. Its log is printed if
// the test fails.
class RunningDaemon {
 public:
  // Returns once the daemon answers.
  RunningDaemon(const FakeHost& host, const Arguments& flags, const Arguments& environment = {},
                const Arguments& wrapper = {});
  ~RunningDaemon();

  Process& process() { return *process_; }
  // Ends it with `signal`, and starts it again with the same flags.
  void restart(int signal);

  [[nodiscard]] std::string log() const;
  [[nodiscard]] bool logged(const std::string& text) const;
  [[nodiscard]] Json status() const;
  [[nodiscard]] std::string scrape() const;
  // `series` as a scrape has it: name{a="1",b="2"}, labels in alphabetical order.
  [[nodiscard]] std::optional<double> metric(const std::string& series) const;
  [[nodiscard]] int metrics_port() const { return port_; }
  [[nodiscard]] std::string runtime_dir() const { return runtime_.path(); }
  [[nodiscard]] const Arguments& command() const { return command_; }

 private:
  void start();

  TempDir runtime_;
  int port_;
  Arguments command_;
  Arguments environment_;
  std::optional<Process> process_;
};

}  // namespace barostat::testing
