#include "agent/model/mode.h"

namespace barostat {

std::string_view name_of(Mode mode) {
  switch (mode) {
    case Mode::Observe: return "observe";
    case Mode::Taint: return "taint";
    case Mode::Evict: return "evict";
  }
  return "";
}

std::string_view name_of(TaintKeys keys) {
  switch (keys) {
    case TaintKeys::Auto: return "auto";
    case TaintKeys::Standard: return "standard";
    case TaintKeys::Own: return "own";
  }
  return "";
}

std::string_view name_of(ClientKind kind) {
  switch (kind) {
    case ClientKind::Kubernetes: return "kubernetes";
    case ClientKind::Local: return "local";
  }
  return "";
}

bool is_real_cluster(ClientKind kind) {
  switch (kind) {
    case ClientKind::Kubernetes: return true;
    case ClientKind::Local: return false;
  }
  return false;
}

std::optional<Mode> parse_mode(std::string_view text) {
  for (const Mode mode : {Mode::Observe, Mode::Taint, Mode::Evict}) {
    if (text == name_of(mode)) return mode;
  }
  return std::nullopt;
}

}  // namespace barostat
