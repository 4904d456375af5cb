#include "agent/daemon/mode_switch.h"

#include <fmt/core.h>

#include "agent/base/text.h"
#include "agent/daemon/journal.h"
#include "agent/daemon/runtime_dir.h"

namespace barostat::daemon {
namespace {

std::string mode_annotation_of(const Node& node) {
  const auto found = node.annotations.find(std::string(kModeAnnotation));
  return found == node.annotations.end() ? "" : found->second;
}

std::optional<Mode> mode_asked_by(const Node& node) {
  return parse_mode(lower_case(trim(mode_annotation_of(node))));
}

}  // namespace

ModeSwitch::ModeSwitch(std::string runtime_dir, Worker& writer)
    : runtime_dir_(std::move(runtime_dir)),
      writer_(writer),
      asked_(load_annotated_mode(runtime_dir_)) {}

Mode ModeSwitch::lowered(Mode configured) const {
  return std::min(configured, asked_.value_or(Mode::Evict));
}

bool ModeSwitch::would_be_lowered_by(const Node& node) const {
  return mode_asked_by(node).value_or(Mode::Evict) < lowered(Mode::Evict);
}

bool ModeSwitch::read(const Node& node, Mode configured) {
  const std::string text = mode_annotation_of(node);
  const std::optional<Mode> asked = mode_asked_by(node);
  if (std::exchange(text_, text) != text && !asked && !text.empty()) {
    log(Severity::Warning,
        fmt::format("the annotation {}={} is ignored; write observe, taint or evict",
                    kModeAnnotation, in_quotes(text)));
  }
  if (std::exchange(asked_, asked) == asked) return false;
  log(Severity::Info,
      fmt::format("the mode is {}: the annotation {} {}", name_of(lowered(configured)),
                  kModeAnnotation, asked ? "is " + text : "no longer applies"));
  writer_.submit([folder = runtime_dir_, asked] {
    if (const auto stored = store_annotated_mode(folder, asked); !stored) {
      log(Severity::Warning, "cannot keep the annotated mode: " + stored.error().message);
    }
  });
  return true;
}

}  // namespace barostat::daemon
