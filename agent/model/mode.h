#pragma once

#include <optional>
#include <string_view>

namespace barostat {

// How far barostat goes, least first.
enum class Mode { Observe, Taint, Evict };

enum class TaintKeys { Auto, Standard, Own };
enum class ClientKind { Kubernetes, Local };

std::string_view name_of(Mode mode);
std::string_view name_of(TaintKeys keys);
std::string_view name_of(ClientKind kind);
// Whether a kubelet and a control plane act on what is written, and its pods are real processes.
bool is_real_cluster(ClientKind kind);
std::optional<Mode> parse_mode(std::string_view text);

}  // namespace barostat
