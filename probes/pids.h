#pragma once

#include <memory>
#include <string>

#include "agent/base/reading.h"

namespace barostat::probes {

// Reads only /proc, which never waits on a disk. For one thread.
class PidProbe {
 public:
  explicit PidProbe(const std::string& root);
  ~PidProbe();

  Reading<Level> read_available();
  [[nodiscard]] std::string source() const;

 private:
  struct Files;
  std::unique_ptr<Files> files_;
};

}  // namespace barostat::probes
