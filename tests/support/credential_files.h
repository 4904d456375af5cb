#pragma once

#include <string>

namespace barostat::testing {

// `user` and `cluster` are the insides of YAML flow mappings. The server is on line 6, and the
// user on line 9.
std::string kubeconfig_text(const std::string& server, const std::string& user = "",
                            const std::string& cluster = "");

struct KeyPair {
  std::string certificate;
  std::string key;
};

// `subject` is as /O=GROUP/CN=USER. It is signed by ca.crt and ca.key in `authority_folder`, or
// by itself if that is empty. One of 0 days expires within the second.
KeyPair issue_certificate(const std::string& subject, const std::string& authority_folder = "",
                          int days = 1);

// Points `link` at `target` in one step, as the kubelet does.
void repoint_link(const std::string& link, const std::string& target);

}  // namespace barostat::testing
