#include "tests/support/running_daemon.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdio>

#include "agent/base/documents.h"
#include "agent/base/text.h"
#include "tests/support/http.h"
#include "tests/support/wait.h"

namespace barostat::testing {
namespace {

// The word that holds the flag's value; null if the flag is not there.
std::string* value_word(Arguments& command, const std::string& flag) {
  for (std::size_t at = 0; at < command.size(); ++at) {
    if (command[at] == flag) return &command.at(at + 1);
    if (command[at].starts_with(flag + "=")) return &command[at];
  }
  return nullptr;
}

}  // namespace

RunningDaemon::RunningDaemon(const FakeHost& host, const Arguments& flags,
                             const Arguments& environment, const Arguments& wrapper)
    : port_(free_ports()),
      command_(wrapper + Arguments{built_path("barostat"), "run"} + flags),
      environment_(environment) {
  const auto by_default = [this](const std::string& flag, const std::string& value) {
    if (value_word(command_, flag) == nullptr) command_ = command_ + Arguments{flag, value};
  };
  by_default("--host-root", host.path());
  by_default("--runtime-dir", runtime_.path());
  by_default("--metrics-address", "127.0.0.1:" + std::to_string(port_));
  // A flag would outrank the test's own config file.
  if (value_word(command_, "--config") == nullptr) {
    by_default("--config", runtime_.write("empty.conf", ""));
    by_default("--eviction-pressure-transition-period", "1s");
    by_default("--eviction-hard", "nodefs.available<0%");
    std::string& hard = *value_word(command_, "--eviction-hard");
    for (const std::string signal :
         {"nodefs.available", "nodefs.inodesFree", "imagefs.available", "imagefs.inodesFree"}) {
      if (hard.find(signal) == std::string::npos) hard += "," + signal + "<0%";
    }
  }
  start();
}

RunningDaemon::~RunningDaemon() {
  EXPECT_EQ(log().find("Sanitizer"), std::string::npos);
  if (::testing::Test::HasFailure()) std::fprintf(stderr, "barostat's log:\n%s", log().c_str());
}

void RunningDaemon::start() {
  process_.emplace(command_, "", environment_);
  if (!eventually([this] { return logged("is watching") || !process_->running(); }) ||
      !process_->running()) {
    throw std::runtime_error("barostat did not start:\n" + log());
  }
}

void RunningDaemon::restart(int signal) {
  process_->signal(signal);
  process_->wait();
  start();
}

std::string RunningDaemon::log() const { return process_->err(); }

bool RunningDaemon::logged(const std::string& text) const {
  return log().find(text) != std::string::npos;
}

Json RunningDaemon::status() const {
  Arguments command = command_;
  const std::string& folder = *value_word(command, "--runtime-dir");
  const auto outcome =
      run_barostat({"status", "--runtime-dir", folder.substr(folder.find('=') + 1), "-o", "json"});
  return parse_json(outcome.out, "status: " + outcome.err).or_throw();
}

std::string RunningDaemon::scrape() const {
  const auto reply = http({.url = "http://127.0.0.1:" + std::to_string(port_) + "/metrics"});
  return reply.ok() ? reply.body : "";
}

std::optional<double> RunningDaemon::metric(const std::string& series) const {
  const std::string text = scrape();
  for (const auto line : split(text, '\n')) {
    if (line.starts_with(series + " ")) return std::stod(std::string(line.substr(series.size())));
  }
  return std::nullopt;
}

}  // namespace barostat::testing
