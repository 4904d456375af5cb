#include "tests/support/http.h"

#include <curl/curl.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <memory>
#include <random>

#include "agent/base/documents.h"
#include "agent/base/files.h"

namespace barostat::testing {
namespace {

std::size_t append_reply_body(char* data, std::size_t, std::size_t length, void* body) {
  static_cast<std::string*>(body)->append(data, length);
  return length;
}

bool port_is_free(int port) {
  const Fd socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const sockaddr_in address{
      AF_INET, htons(static_cast<std::uint16_t>(port)), {htonl(INADDR_LOOPBACK)}};
  return ::bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
}

}  // namespace

Json HttpReply::json() const { return parse_json(body, "the reply").or_throw(); }

HttpReply http(const HttpCall& call) {
  // One handle a thread keeps connections alive, which spares each poll a TLS handshake.
  thread_local const std::unique_ptr<CURL, void (*)(CURL*)> handle(curl_easy_init(),
                                                                   curl_easy_cleanup);
  CURL* curl = handle.get();
  curl_easy_reset(curl);
  const std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers(
      curl_slist_append(nullptr, ("Content-Type: " + call.content_type).c_str()),
      curl_slist_free_all);
  HttpReply reply;
  curl_easy_setopt(curl, CURLOPT_URL, call.url.c_str());
  curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, call.method.c_str());
  curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, CURL_HTTP_VERSION_1_1);
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(curl, CURLOPT_PROXY, "");
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_TIMEOUT, 30L);
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, append_reply_body);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &reply.body);
  if (!call.body.empty()) curl_easy_setopt(curl, CURLOPT_POSTFIELDS, call.body.c_str());
  if (!call.ca_file.empty()) curl_easy_setopt(curl, CURLOPT_CAINFO, call.ca_file.c_str());
  if (!call.certificate_file.empty()) {
    curl_easy_setopt(curl, CURLOPT_SSLCERT, call.certificate_file.c_str());
    curl_easy_setopt(curl, CURLOPT_SSLKEY, call.key_file.c_str());
  }
  if (const CURLcode code = curl_easy_perform(curl); code != CURLE_OK) {
    return {0, curl_easy_strerror(code)};
  }
  long status = 0;
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
  reply.status = static_cast<int>(status);
  return reply;
}

int free_ports(int count) {
  // Below the ephemeral range, where no outgoing connection can take one in the meantime.
  std::random_device entropy;
  for (;;) {
    const int first = std::uniform_int_distribution(10000, 32000)(entropy);
    int found = 0;
    while (found < count && port_is_free(first + found)) ++found;
    if (found == count) return first;
  }
}

}  // namespace barostat::testing
