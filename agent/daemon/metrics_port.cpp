#include "agent/daemon/metrics_port.h"

#include <civetweb.h>
#include <fmt/core.h>

#include <array>

// prometheus-cpp's Exposer wraps this same server, but adds series that do not start with
// barostat_, and does not say why a port cannot be had.

namespace barostat::daemon {
namespace {

thread_local std::string first_server_complaint;

int keep_server_complaint(const mg_connection*, const char* message) {
  if (first_server_complaint.empty()) first_server_complaint = message;
  return 1;
}

constexpr std::string_view kHint = "barostat serves GET /metrics\n";

void send_reply(mg_connection* connection, std::string_view method, int status,
                std::string_view body) {
  const std::string reply = fmt::format(
      "HTTP/1.1 {} {}\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8\r\n"
      "Content-Length: {}\r\nConnection: close\r\n\r\n{}",
      status, mg_get_response_code_text(connection, status), body.size(),
      method == "HEAD" ? "" : body);
  mg_write(connection, reply.data(), reply.size());
}

int answer_scrape(mg_connection* connection) {
  const mg_request_info& request = *mg_get_request_info(connection);
  const std::string_view method = request.request_method;
  if (request.local_uri != nullptr && std::string_view(request.local_uri) == "/metrics" &&
      (method == "GET" || method == "HEAD")) {
    send_reply(connection, method, 200, static_cast<const Metrics*>(request.user_data)->scrape());
  } else {
    send_reply(connection, method, 404, kHint);
  }
  return 1;
}

// The server's own error page takes its date from gmtime(), whose one buffer its threads race for.
int answer_bad_request(mg_connection* connection, int status, const char*) {
  send_reply(connection, "", status, kHint);
  return 0;
}

}  // namespace

std::string bound_address(const std::string& address, const MetricsPort& port) {
  mg_server_port bound{};
  if (!port || mg_get_server_ports(port.get(), 1, &bound) < 1) return address;
  return fmt::format("{}:{}", address.substr(0, address.rfind(':')), bound.port);
}

Result<MetricsPort> open_metrics_port(const std::string& address, Metrics& metrics) {
  // To the server "+PORT" means every address of both families, which fails where IPv6 is off.
  std::vector<std::string> spellings{address};
  if (address.starts_with(':')) spellings = {"+" + address.substr(1), address.substr(1)};

  static const unsigned features = mg_init_library(0);
  static_cast<void>(features);
  mg_callbacks callbacks{};
  callbacks.begin_request = answer_scrape;
  callbacks.http_error = answer_bad_request;
  callbacks.log_message = keep_server_complaint;
  for (const auto& ports : spellings) {
    // An idle or slow client holds a thread until the timeout, so that is short.
    std::array<const char*, 9> options{
        "listening_ports",  ports.c_str(), "num_threads", "8", "request_timeout_ms", "500",
        "max_request_size", "8192",        nullptr};
    first_server_complaint.clear();
    if (mg_context* server = mg_start(&callbacks, &metrics, options.data())) {
      return MetricsPort(server, mg_stop);
    }
  }
  return Error{fmt::format(
      "cannot serve metrics on {} ({}); free the port or change --metrics-address. The node is "
      "guarded all the same",
      address, first_server_complaint)};
}

}  // namespace barostat::daemon
