#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "agent/base/json.h"
#include "agent/base/result.h"
#include "agent/client/kubernetes/url.h"

namespace barostat::client {

struct Endpoint {
  Url server;
  std::string tls_server_name;
  std::string proxy_url;  // may hold a password
  bool verify_tls = true;

  bool operator==(const Endpoint&) const = default;
};

// A certificate, key or token: in the kubeconfig itself, or in a file that may rotate.
struct Material {
  std::string content;
  std::string file;
  std::string place;  // FILE:LINE

  [[nodiscard]] bool given() const { return !content.empty() || !file.empty(); }
};

struct ExecPlugin {
  std::vector<std::string> command;
  std::vector<std::string> environment;  // NAME=VALUE
  std::string api_version;
  std::string install_hint;
  bool wants_cluster_info = false;
  Json cluster_config;

  bool operator==(const ExecPlugin&) const = default;
};

struct Impersonation {
  std::string user;
  std::string uid;
  std::vector<std::string> groups;
  std::vector<std::pair<std::string, std::string>> extras;

  bool operator==(const Impersonation&) const = default;
};

// One context of a kubeconfig.
struct Kubeconfig {
  Endpoint endpoint;
  Material authority;
  Material certificate;
  Material key;
  Material token;
  std::string basic_login;  // USER:PASSWORD
  std::optional<ExecPlugin> plugin;
  Impersonation as;
};

// The files that exist of `candidate`: one path, or several between colons.
std::vector<std::string> kubeconfig_files(const std::string& candidate);

// Merges as kubectl does: the first file to define a name wins. Opens no file that they refer to.
// Errors read "FILE:LINE: cause; remedy" and hold no secret.
Result<Kubeconfig> read_kubeconfig(const std::vector<std::string>& files,
                                   const std::string& host_root, const std::string& context = "");

// Empty outside a pod, and in one that has no token.
std::optional<Kubeconfig> in_cluster_config(const std::string& host_root);

// Whether `text` can be sent as the value of an HTTP header.
bool fits_header(std::string_view text);

}  // namespace barostat::client
