#pragma once

#include <optional>
#include <string>

#include "agent/daemon/worker.h"
#include "agent/model/mode.h"
#include "agent/model/node.h"

namespace barostat::daemon {

// The off switch: the Node's annotation, which can lower the configured mode.
class ModeSwitch {
 public:
  // `writer` must outlive this.
  ModeSwitch(std::string runtime_dir, Worker& writer);

  [[nodiscard]] Mode lowered(Mode configured) const;
  [[nodiscard]] bool would_be_lowered_by(const Node& node) const;
  // Returns whether the mode that it asks for has changed.
  bool read(const Node& node, Mode configured);

 private:
  std::string runtime_dir_;
  Worker& writer_;
  std::optional<Mode> asked_;
  std::string text_;
};

}  // namespace barostat::daemon
