#pragma once

#include <optional>
#include <string>

#include "agent/daemon/services.h"
#include "agent/model/node.h"

namespace barostat::daemon {

// The off switch: the Node's `barostat/mode`, which can lower the configured mode. Until the Node
// has been read, what it last said stands.
class ModeSwitch {
 public:
  explicit ModeSwitch(const Services& services);

  [[nodiscard]] Mode lowered(Mode configured) const;
  [[nodiscard]] bool would_be_lowered_by(const Node& node) const;
  // Returns whether the mode that it asks for has changed.
  bool read(const Node& node, Mode configured);
  [[nodiscard]] const std::string& slip() const { return slip_; }

 private:
  FolderStore& state_;
  FolderStore& runtime_;
  std::optional<Mode> asked_;
  bool has_read_ = false;
  std::string slip_;
};

}  // namespace barostat::daemon
