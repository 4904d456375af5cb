#include "agent/client/kubernetes/access.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>

#include "agent/base/documents.h"
#include "agent/base/files.h"
#include "agent/base/host_paths.h"
#include "agent/base/text.h"

namespace barostat::client {
namespace {

Result<std::string> read_material(const Material& material, const std::string& host_root) {
  if (material.file.empty()) return material.content;
  const auto text = read_file(as_host_opens(host_root, material.file), kMaxConfigFileSize);
  if (!text) return Error{material.place + ": " + text.error().message};
  return normalize_saved_text(*text);
}

Error unusable_material(const Material& material, const std::string& why) {
  if (material.file.empty()) return {material.place + ": " + why};
  return {fmt::format("{}: {}: {}", material.place, printable(material.file), why)};
}

// The file wins whenever it holds a token.
Result<std::string> read_token(const Material& token, const std::string& host_root) {
  const auto text = read_material(token, host_root);
  if (text && !trim(*text).empty() && fits_header(trim(*text))) return std::string(trim(*text));
  if (!token.content.empty()) return token.content;
  return text ? unusable_material(token, "this is not a token on one line") : text.error();
}

Result<Login> load_login(const Kubeconfig& config, const std::string& host_root) {
  Login login;
  if (config.certificate.given()) {
    const auto certificate = read_material(config.certificate, host_root);
    if (!certificate) return certificate.error();
    const auto key = read_material(config.key, host_root);
    if (!key) return key.error();
    const auto subject = check_key_pair(*certificate, *key);
    if (!subject) return unusable_material(config.certificate, subject.error().message);
    login = {*certificate, *key, *subject};
  }
  if (config.token.given()) {
    const auto token = read_token(config.token, host_root);
    if (!token) return token.error();
    login.authorization = "Bearer " + *token;
  } else if (!config.basic_login.empty()) {
    login.authorization = "Basic " + encode_base64(config.basic_login);
  }
  return login;
}

}  // namespace

Result<Access> load_access(const Kubeconfig& config, const std::string& host_root) {
  const auto authority = read_material(config.authority, host_root);
  if (!authority) return authority.error();
  if (config.authority.given() && !holds_certificates(*authority)) {
    return unusable_material(config.authority, "the certificate authority is not whole PEM");
  }
  const auto login = load_login(config, host_root);
  if (!login) return login.error();
  Access access{
      .endpoint = config.endpoint, .authority_pem = *authority, .login = *login, .as = config.as};
  if (access.login == Login{}) access.plugin = config.plugin;  // as in kubectl, it comes last
  return access;
}

std::optional<std::string> node_identity(const Access& access) {
  constexpr std::string_view kPrefix = "system:node:";
  const Subject who = access.as.user.empty() ? access.login.subject.value_or(Subject{})
                                             : Subject{access.as.user, access.as.groups};
  const bool in_group = std::count(who.groups.begin(), who.groups.end(), "system:nodes") > 0;
  if (!in_group || !who.user.starts_with(kPrefix) || who.user == kPrefix) return std::nullopt;
  return who.user.substr(kPrefix.size());
}

}  // namespace barostat::client
