#include "agent/daemon/metrics_port.h"

#include <fmt/core.h>
#include <pthread.h>

#include <algorithm>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ip/v6_only.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/read.hpp>
#include <list>
#include <thread>

// prometheus-cpp's Exposer adds series that do not start with barostat_, and Debian builds its
// server without IPv6.

namespace barostat::daemon {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using Tcp = asio::ip::tcp;
using NetError = boost::system::error_code;
using ScrapeParser = http::request_parser<http::empty_body>;

// Further clients wait in the kernel, so that a flood cannot take the daemon's descriptors.
constexpr int kMostClients = 64;
// An idle or slow client holds its place for this long.
constexpr Duration kClientPatience = 2s;
constexpr std::string_view kHint = "barostat serves GET /metrics\n";

std::string http_reply(std::string_view status, std::string_view body, bool head_only = false) {
  return fmt::format(
      "HTTP/1.1 {}\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8\r\n"
      "Content-Length: {}\r\nConnection: close\r\n\r\n{}",
      status, body.size(), head_only ? "" : body);
}

std::string reply_to(const NetError& error, const ScrapeParser& parser, const Metrics& metrics) {
  if (error == http::error::bad_version) return http_reply("505 HTTP Version not supported", kHint);
  if (error) return http_reply("400 Bad Request", kHint);
  const auto& request = parser.get();
  const bool head = request.method() == http::verb::head;
  if ((head || request.method() == http::verb::get) &&
      request.target().substr(0, request.target().find('?')) == "/metrics") {
    return http_reply("200 OK", metrics.scrape(), head);
  }
  return http_reply("404 Not Found", kHint, head);
}

// Serves one client after another, with one request each.
class ClientPlace {
 public:
  ClientPlace(asio::io_context& io, Tcp::acceptor& listener, const Metrics& metrics)
      : listener_(listener), metrics_(metrics), socket_(io), timer_(io) {}

  void await_client() {
    exchange_.reset();
    hang_up();
    listener_.async_accept(socket_, [this](const NetError& error) {
      timer_.expires_after(kClientPatience);
      // With no descriptor to spare, accepting again at once would spin.
      if (error) return timer_.async_wait([this](const NetError&) { await_client(); });
      timer_.async_wait([this](const NetError&) {
        if (exchange_ && timer_.expiry() <= asio::steady_timer::clock_type::now()) hang_up();
      });
      read_request();
    });
  }

 private:
  struct Exchange {
    boost::beast::flat_buffer received;
    ScrapeParser parser;
    std::string reply;
  };

  void read_request() {
    exchange_ = std::make_unique<Exchange>();
    http::async_read_header(socket_, exchange_->received, exchange_->parser,
                            [this](const NetError& error, std::size_t) {
                              exchange_->reply = reply_to(error, exchange_->parser, metrics_);
                              asio::async_write(
                                  socket_, asio::buffer(exchange_->reply),
                                  [this](const NetError&, std::size_t) { await_client(); });
                            });
  }

  void hang_up() {
    NetError ignored;
    socket_.close(ignored);
    timer_.cancel();
  }

  Tcp::acceptor& listener_;
  const Metrics& metrics_;
  Tcp::socket socket_;
  asio::steady_timer timer_;
  std::unique_ptr<Exchange> exchange_;
};

// Read as Kubernetes' own programs read it: no host is every address of both families, and a name
// is its IPv4 address if it has one.
Tcp::endpoint listen_endpoint(asio::io_context& io, const std::string& address) {
  const auto colon = address.rfind(':');
  std::string host = address.substr(0, colon);
  if (host.starts_with('[')) host = host.substr(1, host.size() - 2);
  if (host.empty()) {
    NetError no_ipv6;
    Tcp::socket(io).open(Tcp::v6(), no_ipv6);
    host = no_ipv6 ? "0.0.0.0" : "::";
  }
  const auto found =
      Tcp::resolver(io).resolve(host, address.substr(colon + 1), Tcp::resolver::numeric_service);
  const auto ipv4 = std::find_if(found.begin(), found.end(), [](const auto& entry) {
    return entry.endpoint().address().is_v4();
  });
  return (ipv4 == found.end() ? found.begin() : ipv4)->endpoint();
}

}  // namespace

class MetricsServer {
 public:
  MetricsServer(const std::string& address, const Metrics& metrics) {
    const Tcp::endpoint endpoint = listen_endpoint(io_, address);
    listener_.open(endpoint.protocol());
    listener_.set_option(Tcp::acceptor::reuse_address(true));
    if (endpoint.address().is_v6()) listener_.set_option(asio::ip::v6_only(false));
    listener_.bind(endpoint);
    listener_.listen();
    port_ = listener_.local_endpoint().port();
    for (int count = 0; count < kMostClients; ++count) {
      places_.emplace_back(io_, listener_, metrics).await_client();
    }
    thread_ = std::thread([this] { io_.run(); });
    pthread_setname_np(thread_.native_handle(), "metrics");
  }

  ~MetricsServer() {
    io_.stop();
    thread_.join();
  }

  [[nodiscard]] int port() const { return port_; }

 private:
  asio::io_context io_{1};
  Tcp::acceptor listener_{io_};
  std::list<ClientPlace> places_;
  int port_ = 0;
  std::thread thread_;
};

std::string bound_address(const std::string& address, const MetricsPort& port) {
  if (!port) return address;
  return fmt::format("{}:{}", address.substr(0, address.rfind(':')), port->port());
}

Result<MetricsPort> open_metrics_port(const std::string& address, Metrics& metrics) {
  try {
    return std::make_shared<MetricsServer>(address, metrics);
  } catch (const std::runtime_error& error) {
    return Error{fmt::format(
        "cannot serve metrics on {} ({}); free the port or change --metrics-address. The node is "
        "guarded all the same",
        address, error.what())};
  }
}

}  // namespace barostat::daemon
