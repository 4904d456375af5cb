#pragma once

#include <string>

#include "agent/base/json.h"

namespace barostat::testing {

struct HttpReply {
  int status = 0;  // 0: no reply
  std::string body;

  [[nodiscard]] bool ok() const { return status / 100 == 2; }
  [[nodiscard]] Json json() const;
};

struct HttpCall {
  std::string method = "GET";
  std::string url;
  std::string body;
  std::string content_type = "application/json";
  std::string ca_file;
  std::string certificate_file;
  std::string key_file;
};

HttpReply http(const HttpCall& call);
// The first of `count` loopback ports in a row that are free.
int free_ports(int count = 1);

}  // namespace barostat::testing
