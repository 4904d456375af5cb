#include "probes/cni_config.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "agent/base/documents.h"
#include "agent/base/text.h"
#include "probes/go_json.h"

namespace barostat::probes {
namespace {

constexpr std::string_view kFlannelSubnetFile = "/run/flannel/subnet.env";

Result<Json> parse_json_as_go_does(std::string_view text, std::string_view path) {
  if (trim(text).empty()) return Error{fmt::format("{}: the file is empty", path)};
  if (text.starts_with("\xEF\xBB\xBF")) {
    return Error{fmt::format("{}: starts with a byte order mark, which runtimes refuse", path)};
  }
  if (auto json = parse_json(text, path)) return json;
  // Go lets broken UTF-8 pass inside a string.
  std::string ascii(text);
  std::replace_if(
      ascii.begin(), ascii.end(), [](unsigned char c) { return c > 127; }, '?');
  return parse_json(ascii, path);
}

// Elsewhere the IPAM type may name a service, or a binary inside the CNI's own pod.
bool runs_ipam_from_host(std::string_view type, std::string_view ipam_type) {
  constexpr std::array<std::string_view, 10> kAlways{"bridge", "calico",   "dummy", "host-device",
                                                     "ipvlan", "macvlan",  "ptp",   "tap",
                                                     "vlan",   "weave-net"};
  if (type == "azure-vnet") return ipam_type == "azure-vnet-ipam";
  return !ipam_type.empty() && std::find(kAlways.begin(), kAlways.end(), type) != kAlways.end();
}

CniPlugin cni_plugin_from(const Json& json) {
  CniPlugin plugin{go_string(json, "type")};
  std::string ipam_caller = plugin.type;
  std::string ipam_type = go_string(go_field(json, "ipam"), "type");
  if (plugin.type == "flannel") {
    plugin.subnet_file = go_string(json, "subnetfile");
    if (plugin.subnet_file.empty()) plugin.subnet_file = kFlannelSubnetFile;
    ipam_caller = go_string(go_field(json, "delegate"), "type");
    if (ipam_caller.empty()) ipam_caller = "bridge";
    if (ipam_type.empty()) ipam_type = "host-local";
    plugin.helpers.push_back(ipam_caller);
  }
  if (!runs_ipam_from_host(ipam_caller, ipam_type)) return plugin;
  plugin.helpers.push_back(ipam_type);
  if (ipam_type == "host-local") plugin.host_local_ipam = go_field(json, "ipam");
  return plugin;
}

}  // namespace

bool is_cni_config_name(std::string_view name) {
  return name.ends_with(".conf") || name.ends_with(".conflist") || name.ends_with(".json");
}

Result<CniNetwork> parse_cni_config(std::string_view text, std::string_view path) {
  const auto invalid = [&](std::string_view why) {
    return Error{fmt::format("{}: {}", path, why)};
  };
  const auto parsed = parse_json_as_go_does(text, path);
  if (!parsed) return parsed.error();
  const Json& json = *parsed;
  if (!json.is_object()) return invalid("not a JSON object");

  CniNetwork network{go_string(json, "name"), {}};
  if (!path.ends_with(".conflist")) {
    network.plugins.push_back(cni_plugin_from(json));
    if (!network.plugins[0].type.empty()) return network;
    return invalid(json.has("plugins") ? "has no \"type\"; a list of plugins must end in .conflist"
                                       : "has no \"type\"");
  }

  if (!json["name"].is_string()) return invalid("has no \"name\"");
  if (json.has("plugins") && !json["plugins"].is_array()) return invalid("\"plugins\" is no list");
  for (const Json& item : json["plugins"].items()) {
    network.plugins.push_back(cni_plugin_from(item));
    if (network.plugins.back().type.empty()) {
      return invalid(fmt::format("plugin {} has no \"type\"", network.plugins.size()));
    }
  }
  if (network.plugins.empty() && json["loadOnlyInlinedPlugins"].boolean().value_or(false)) {
    return invalid("lists no plugins");
  }
  return network;
}

}  // namespace barostat::probes
