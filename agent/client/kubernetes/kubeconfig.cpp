#include "agent/client/kubernetes/kubeconfig.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "agent/base/documents.h"
#include "agent/base/files.h"
#include "agent/base/text.h"
#include "agent/client/kubernetes/pem.h"

namespace barostat::client {
namespace {

// A mapping in a kubeconfig, and the file that it is in. Its readers throw InputError.
struct Stanza {
  Json json;
  std::string file;

  [[nodiscard]] std::string place(std::string_view key) const {
    const int line = json[key].line() > 0 ? json[key].line() : json.line();
    return fmt::format("{}:{}", printable(file), std::max(line, 1));
  }

  [[noreturn]] void refuse(std::string_view key, const std::string& why) const {
    throw InputError(place(key) + ": " + why);
  }

  [[nodiscard]] std::string text(std::string_view key) const {
    if (json[key].is_array() || json[key].is_object()) {
      refuse(key, fmt::format("{0} is not a single value; write {0}: VALUE", key));
    }
    return std::string(trim(json[key].text()));
  }

  [[nodiscard]] std::string header_text(std::string_view key) const {
    std::string value = text(key);
    if (!fits_header(value)) {
      refuse(key, fmt::format("{} holds a control character; write it on one line", key));
    }
    return value;
  }

  [[nodiscard]] bool flag(std::string_view key) const {
    const std::string value = lower_case(text(key));
    if (value == "true" || value == "yes" || value == "on") return true;
    if (value.empty() || value == "false" || value == "no" || value == "off") return false;
    refuse(key, fmt::format("{} is {}; write true or false", key, in_quotes(text(key))));
  }

  [[nodiscard]] const std::vector<Json>& list(std::string_view key) const {
    if (!json[key].is_null() && !json[key].is_array()) {
      refuse(key, fmt::format("{} is not a list; start each entry with \"- \"", key));
    }
    return json[key].items();
  }

  [[nodiscard]] std::vector<std::string> header_texts(std::string_view key) const {
    std::vector<std::string> values;
    for (const Json& item : list(key)) values.push_back(item.text());
    if (!std::all_of(values.begin(), values.end(), fits_header)) {
      refuse(key,
             fmt::format("{} holds a control character; write one value a line", printable(key)));
    }
    return values;
  }

  [[nodiscard]] Stanza child(std::string_view key) const {
    if (!json[key].is_null() && !json[key].is_object()) {
      refuse(key, fmt::format("{} is not a mapping; indent its keys below it", key));
    }
    Stanza inner{json[key], file};
    if (inner.json.line() == 0) inner.json.set_line(json.line());
    return inner;
  }

  [[nodiscard]] std::string path(std::string_view key, const std::string& host_root) const {
    std::string value = text(key);
    if (value.empty()) return value;
    if (!value.starts_with('/')) return join_path(parent_folder(file), value);
    return host_root.empty() ? value : join_path(host_root, value);
  }

  // KEY names a file, and KEY-data holds base64, which wins.
  [[nodiscard]] Material pem(const std::string& key, const std::string& host_root) const {
    const std::string data_key = key + "-data";
    if (text(data_key).empty()) return {.file = path(key, host_root), .place = place(key)};
    const auto content = decode_base64(text(data_key));
    if (!content || content->find("-----BEGIN ") == std::string::npos) {
      refuse(data_key, data_key + " is not PEM in base64; write what `base64 -w0 FILE` prints, " +
                           "or get a whole copy with `kubectl config view --raw`");
    }
    return {.content = *content, .place = place(data_key)};
  }
};

Stanza read_kubeconfig_file(const std::string& file) {
  const auto text = read_file(file, kMaxConfigFileSize);
  if (!text) throw InputError(text.error().message + "; give a kubeconfig that can be read");
  std::vector<Json> documents = parse_documents(*text, file).or_throw();
  Stanza root{documents.empty() ? Json::object() : std::move(documents.front()), file};
  if (!root.json.is_object() || (root.json.has("kind") && root.text("kind") != "Config")) {
    root.refuse("kind", "this is not a kubeconfig; give a file with clusters, users and contexts");
  }
  return root;
}

// Adds the names of the others to `known`.
std::optional<Stanza> look_up(const std::vector<Stanza>& roots, const std::string& kind,
                              const std::string& name, std::vector<std::string>& known) {
  for (const Stanza& root : roots) {
    for (const Json& item : root.list(kind + "s")) {
      const Stanza entry{item, root.file};
      if (entry.text("name") == name) return entry.child(kind);
      known.push_back(in_quotes(entry.text("name")));
    }
  }
  return std::nullopt;
}

// The `kind` (context, cluster or user) that `referrer` names under `key`.
Stanza find_named(const std::vector<Stanza>& roots, const std::string& kind, const Stanza& referrer,
                  const std::string& key) {
  const std::string name = referrer.text(key);
  std::vector<std::string> known;
  if (auto found = look_up(roots, kind, name, known)) return *found;
  const std::string cause = name.empty()
                                ? key + " is not set"
                                : fmt::format("there is no {} named {}", kind, in_quotes(name));
  referrer.refuse(key, known.empty()
                           ? fmt::format("{}; add one under {}s", cause, kind)
                           : fmt::format("{}; set {} to {}", cause, key, join(known, " or ")));
}

Endpoint read_endpoint(const Stanza& cluster) {
  const std::string server = cluster.text("server");
  const auto url =
      parse_url(server.find("://") == std::string::npos ? "https://" + server : server);
  if (!url || (url->scheme != "https" && url->scheme != "http")) {
    const bool may_hold_password = server.find('@') != std::string::npos;
    cluster.refuse("server", fmt::format("server{} is not an HTTP URL; write https://HOST:PORT",
                                         may_hold_password ? "" : " " + in_quotes(server)));
  }
  Endpoint endpoint{.server = *url,
                    .tls_server_name = cluster.text("tls-server-name"),
                    .proxy_url = cluster.text("proxy-url"),
                    .verify_tls = !cluster.flag("insecure-skip-tls-verify")};
  if (const std::string& name = endpoint.tls_server_name; !name.empty()) {
    const auto named = parse_url("https://" + url_host(name));
    if (!named || named->host != url_host(name)) {
      cluster.refuse("tls-server-name",
                     fmt::format("tls-server-name {} is not a host; write a name from the server's "
                                 "certificate, with no port",
                                 in_quotes(name)));
    }
  }
  if (!endpoint.proxy_url.empty()) {
    const std::string scheme = parse_url(endpoint.proxy_url).value_or(Url{}).scheme;
    if (scheme != "http" && scheme != "https" && scheme != "socks5") {
      cluster.refuse("proxy-url",
                     "proxy-url is not an http, https or socks5 URL; write "
                     "http://HOST:PORT");
    }
  }
  return endpoint;
}

ExecPlugin read_exec_plugin(const Stanza& exec, const Stanza& cluster,
                            const std::string& host_root) {
  ExecPlugin plugin{.api_version = exec.text("apiVersion"),
                    .install_hint = exec.text("installHint"),
                    .wants_cluster_info = exec.flag("provideClusterInfo")};
  const std::string command = exec.text("command");
  if (command.empty()) exec.refuse("command", "exec has no command; name the plugin's program");
  const std::string v1 = "client.authentication.k8s.io/v1";
  if (plugin.api_version != v1 && plugin.api_version != v1 + "beta1") {
    exec.refuse("apiVersion", fmt::format("exec apiVersion {} is not supported; write {}",
                                          in_quotes(plugin.api_version), v1));
  }
  if (exec.text("interactiveMode") == "Always") {
    exec.refuse("interactiveMode",
                "interactiveMode is Always, and barostat gives a plugin no "
                "terminal; write IfAvailable or Never");
  }
  const bool from_path = command.find('/') == std::string::npos;
  plugin.command = {from_path ? command : exec.path("command", host_root)};
  for (const Json& argument : exec.list("args")) plugin.command.push_back(argument.text());
  for (const Json& variable : exec.list("env")) {
    plugin.environment.push_back(variable["name"].text() + "=" + variable["value"].text());
  }
  for (const Json& extension : cluster.list("extensions")) {
    if (extension["name"].text() == "client.authentication.k8s.io/exec") {
      plugin.cluster_config = extension["extension"];
    }
  }
  return plugin;
}

Impersonation read_impersonation(const Stanza& user) {
  Impersonation as{user.header_text("as"), user.header_text("as-uid"),
                   user.header_texts("as-groups")};
  const Stanza extras = user.child("as-user-extra");
  for (const Json::Member& extra : extras.json.members()) {
    for (const std::string& value : extras.header_texts(extra.key)) {
      as.extras.emplace_back(extra.key, value);
    }
  }
  return as;
}

void read_user(const Stanza& user, const std::string& host_root, Kubeconfig& config) {
  if (!user.json["auth-provider"].is_null()) {
    user.refuse("auth-provider", "auth-provider is not supported; use an exec plugin or a token");
  }
  config.certificate = user.pem("client-certificate", host_root);
  config.key = user.pem("client-key", host_root);
  if (config.certificate.given() != config.key.given()) {
    const Material& given = config.key.given() ? config.key : config.certificate;
    throw InputError(given.place + ": client-certificate and client-key go together; give both");
  }
  if (!config.certificate.content.empty() && !config.key.content.empty()) {
    if (const auto pair = check_key_pair(config.certificate.content, config.key.content); !pair) {
      throw InputError(fmt::format("{}: {}; copy the kubeconfig again", config.certificate.place,
                                   pair.error().message));
    }
  }
  config.token = {user.header_text("token"), user.path("tokenFile", host_root),
                  user.place("tokenFile")};
  if (!user.text("username").empty()) {
    config.basic_login = user.text("username") + ":" + user.text("password");
  }
  config.as = read_impersonation(user);
}

Stanza choose_context(const std::vector<Stanza>& roots, const std::string& given) {
  std::vector<std::string> known;
  if (given.empty()) {
    const auto chooser = std::find_if(roots.begin(), roots.end(), [](const Stanza& root) {
      return !root.text("current-context").empty();
    });
    return find_named(roots, "context", chooser == roots.end() ? roots.front() : *chooser,
                      "current-context");
  }
  if (auto context = look_up(roots, "context", given, known)) return *context;
  throw InputError(fmt::format("--context: {} has no context named {}; {}",
                               printable(roots.front().file), in_quotes(given),
                               known.empty() ? "add one" : "give " + join(known, " or ")));
}

Kubeconfig read_context(const std::vector<Stanza>& roots, const Stanza& context,
                        const std::string& host_root) {
  const Stanza cluster = find_named(roots, "cluster", context, "cluster");
  Kubeconfig config{.endpoint = read_endpoint(cluster),
                    .authority = cluster.pem("certificate-authority", host_root)};
  if (!config.authority.content.empty() && !holds_certificates(config.authority.content)) {
    throw InputError(config.authority.place +
                     ": certificate-authority-data is not a whole certificate; copy it again");
  }
  if (config.authority.given() && !config.endpoint.verify_tls) {
    cluster.refuse("insecure-skip-tls-verify",
                   "insecure-skip-tls-verify contradicts certificate-authority; remove one");
  }
  if (context.text("user").empty()) return config;
  const Stanza user = find_named(roots, "user", context, "user");
  read_user(user, host_root, config);
  if (!user.json["exec"].is_null()) {
    config.plugin = read_exec_plugin(user.child("exec"), cluster, host_root);
  }
  return config;
}

}  // namespace

std::vector<std::string> kubeconfig_files(const std::string& candidate) {
  if (path_exists(candidate)) return {candidate};
  std::vector<std::string> files;
  for (const std::string_view piece : split(candidate, ':')) {
    if (std::string file(piece); path_exists(file)) files.push_back(std::move(file));
  }
  return files;
}

Result<Kubeconfig> read_kubeconfig(const std::vector<std::string>& files,
                                   const std::string& host_root, const std::string& context) {
  if (files.empty()) return Error{"there is no kubeconfig; give one with --kubeconfig"};
  try {
    std::vector<Stanza> roots;
    roots.reserve(files.size());
    for (const std::string& file : files) roots.push_back(read_kubeconfig_file(file));
    return read_context(roots, choose_context(roots, context), host_root);
  } catch (const InputError& error) {
    return Error{error.what()};
  }
}

std::optional<Kubeconfig> in_cluster_config(const std::string& host_root) {
  const char* host = std::getenv("KUBERNETES_SERVICE_HOST");
  const char* port = std::getenv("KUBERNETES_SERVICE_PORT");
  if (host == nullptr || port == nullptr) return std::nullopt;
  const auto url = parse_url(fmt::format("https://{}:{}", url_host(host), port));
  if (!url) return std::nullopt;
  const std::string folder = host_root + "/var/run/secrets/kubernetes.io/serviceaccount";
  if (!path_exists(folder + "/token")) return std::nullopt;
  const std::string place = "the pod's service account";
  return Kubeconfig{.endpoint = {.server = *url},
                    .authority = {.file = folder + "/ca.crt", .place = place},
                    .token = {.file = folder + "/token", .place = place}};
}

bool fits_header(std::string_view text) {
  return std::none_of(text.begin(), text.end(),
                      [](unsigned char byte) { return byte < ' ' || byte == 0x7F; });
}

}  // namespace barostat::client
