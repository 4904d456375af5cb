#include "tests/support/credential_files.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <stdexcept>

#include "agent/base/files.h"
#include "tests/support/process.h"

namespace barostat::testing {

std::string kubeconfig_text(const std::string& server, const std::string& user,
                            const std::string& cluster) {
  return fmt::format(R"(apiVersion: v1
kind: Config
current-context: here
clusters:
- name: lab
  cluster: {{server: "{}", {}}}
users:
- name: me
  user: {{{}}}
contexts:
- name: here
  context: {{cluster: lab, user: me}}
)",
                     server, cluster, user);
}

KeyPair issue_certificate(const std::string& subject, const std::string& authority_folder,
                          int days) {
  const TempDir folder;
  const std::string key = folder.path("key");
  const Outcome request =
      run_program({"openssl", "req", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
                   "-nodes", "-keyout", key, "-subj", subject});
  const Arguments signer = authority_folder.empty()
                               ? Arguments{"-signkey", key}
                               : Arguments{"-CA", join_path(authority_folder, "ca.crt"), "-CAkey",
                                           join_path(authority_folder, "ca.key")};
  const Outcome signing = run_program(
      Arguments{"openssl", "x509", "-req", "-days", std::to_string(days)} + signer, request.out);
  if (signing.status != 0) throw std::runtime_error("openssl: " + request.err + signing.err);
  return {signing.out, folder.read("key")};
}

void repoint_link(const std::string& link, const std::string& target) {
  const std::string draft = link + ".new";
  if (symlink(target.c_str(), draft.c_str()) != 0 ||
      std::rename(draft.c_str(), link.c_str()) != 0) {
    throw std::runtime_error(errno_error(link).message);
  }
}

}  // namespace barostat::testing
