#pragma once

#include <algorithm>
#include <string>

#include "agent/base/documents.h"
#include "tests/support/fake_host.h"
#include "tests/support/process.h"

namespace barostat::testing {

// Where a DoctorReport looks for the daemon, unless its flags name another folder.
inline Arguments runtime_dir_in(const FakeHost& host) {
  return {"--runtime-dir", host.path("run/barostat")};
}

// What `barostat doctor -o json` says of a fake host. Findings read "CHECK: MESSAGE -> REMEDY".
struct DoctorReport {
  DoctorReport(const FakeHost& host, const Arguments& flags) {
    Arguments command = Arguments{"doctor", "-o", "json", "--host-root", host.path()} + flags;
    if (std::find(flags.begin(), flags.end(), "--runtime-dir") == flags.end())
      command = command + runtime_dir_in(host);
    const Outcome outcome = run_barostat(command);
    status = outcome.status;
    const Json report = parse_json(outcome.out, outcome.err).or_throw();
    for (const Json& finding : report["findings"].items()) {
      const std::string line = finding["check"].text() + ": " + finding["message"].text() + " -> " +
                               finding["remedy"].text();
      const std::string& severity = finding["status"].text();
      if (severity != "ok" && severity != "info") faults.push_back(line);
      text.append(severity).append(" ").append(line).append("\n");
    }
  }

  [[nodiscard]] bool says(const std::string& part) const {
    return text.find(part) != std::string::npos;
  }

  int status = 0;
  std::vector<std::string> faults;
  std::string text;  // every finding, after its status
};

}  // namespace barostat::testing
