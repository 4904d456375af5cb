#include "agent/daemon/mode_switch.h"

#include <fmt/core.h>

#include "agent/store/mode_file.h"

namespace barostat::daemon {

ModeSwitch::ModeSwitch(const Services& services)
    : state_(services.state),
      runtime_(services.runtime),
      asked_(store::load_mode(state_.folder(), runtime_.folder())) {}

Mode ModeSwitch::lowered(Mode configured) const {
  return std::min(configured, asked_.value_or(Mode::Evict));
}

bool ModeSwitch::would_be_lowered_by(const Node& node) const {
  return node.mode_mark.mode.value_or(Mode::Evict) < lowered(Mode::Evict);
}

bool ModeSwitch::read(const Node& node, Mode configured) {
  const ModeMark& mark = node.mode_mark;
  if (std::exchange(slip_, mark.slip) != mark.slip && !slip_.empty()) log(Severity::Warning, slip_);
  const bool changed = std::exchange(asked_, mark.mode) != mark.mode;
  // The last run may have kept only one of the two.
  if (!std::exchange(has_read_, true) || changed) {
    state_.put(store::lasting_mode_file(asked_));
    runtime_.put(store::runtime_mode_file(asked_));
  }
  if (!changed) return false;
  log(Severity::Info,
      fmt::format("the mode is {}: the Node has {}", name_of(lowered(configured)),
                  asked_ ? mark.source : fmt::format("no {} any more", kModeAnnotation)));
  return true;
}

}  // namespace barostat::daemon
