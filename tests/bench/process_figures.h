#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>

#include "agent/base/files.h"

namespace barostat::testing {

// What /proc says of a process.
class ProcessFigures {
 public:
  explicit ProcessFigures(int pid) : pid_(pid) {}

  [[nodiscard]] double field(const std::string& file, const std::string& key) const {
    const std::string text = "\n" + read_file(path(file), mebibytes(1)).or_throw();
    return std::stod(text.substr(text.find("\n" + key + ":")).substr(key.size() + 2));
  }
  [[nodiscard]] double count_in(const std::string& folder) const {
    return static_cast<double>(list_folder(path(folder)).or_throw().size());
  }
  [[nodiscard]] double cpu_seconds() const {
    double nanoseconds = 0;
    for (const auto& task : list_folder(path("task")).or_throw()) {
      // A thread may end meanwhile.
      const auto text = read_file(path("task/" + task + "/schedstat"), kibibytes(1));
      nanoseconds += text ? std::stod(*text) : 0;
    }
    if (nanoseconds == 0) throw std::runtime_error("no CPU time in " + path("task/*/schedstat"));
    return nanoseconds / 1e9;
  }

 private:
  [[nodiscard]] std::string path(const std::string& name) const {
    return fmt::format("/proc/{}/{}", pid_, name);
  }

  int pid_;
};

}  // namespace barostat::testing
