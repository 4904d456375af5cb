#pragma once

#include <memory>
#include <optional>
#include <string>

#include "agent/client/kubernetes/kubeconfig.h"
#include "agent/client/kubernetes/pem.h"

namespace barostat::client {

// What proves who we are.
struct Login {
  std::string certificate_pem;
  std::string key_pem;
  std::optional<Subject> subject;
  std::string authorization;  // the header's value

  bool operator==(const Login&) const = default;
};

// All that one request needs, read and checked.
struct Access {
  Endpoint endpoint;
  std::string authority_pem;  // empty: the system's authorities
  Login login;
  std::optional<ExecPlugin> plugin;  // gives the login
  Impersonation as;

  bool operator==(const Access&) const = default;
};

using SharedAccess = std::shared_ptr<const Access>;

// Reads the files that `config` refers to. Fails for one that is missing or half written.
Result<Access> load_access(const Kubeconfig& config, const std::string& host_root);

// NAME, if the server will take this for system:node:NAME. A token does not tell.
std::optional<std::string> node_identity(const Access& access);

}  // namespace barostat::client
