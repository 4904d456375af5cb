#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "agent/base/json.h"
#include "agent/base/result.h"

namespace barostat::probes {

struct CniPlugin {
  std::string type;                     // the name of its binary; never empty
  std::vector<std::string> helpers;     // the binaries that it is known to run from the host
  std::string subnet_file;              // flannel's
  std::optional<Json> host_local_ipam;  // its "ipam" section, if host-local is a helper
};

struct CniNetwork {
  std::string name;
  // Empty only for a list whose plugins are files in the folder of its name.
  std::vector<CniPlugin> plugins;
};

// Whether a runtime would look at a file of this name.
bool is_cni_config_name(std::string_view name);

// Accepts what libcni accepts. The ending of `path` says whether it is a list; errors name it.
Result<CniNetwork> parse_cni_config(std::string_view text, std::string_view path);

}  // namespace barostat::probes
