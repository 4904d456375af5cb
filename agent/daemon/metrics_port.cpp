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

#include "agent/base/clock.h"
#include "agent/daemon/journal.h"

// prometheus-cpp's Exposer adds series that do not start with barostat_, and Debian builds its
// server without IPv6.

namespace barostat::daemon {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using Tcp = asio::ip::tcp;
using NetError = boost::system::error_code;
using ScrapeParser = http::request_parser<http::empty_body>;

// A further client takes the place of one, so that a flood cannot take the daemon's descriptors.
constexpr std::size_t kMostClients = 64;
// An idle or slow client holds its place for this long.
constexpr Duration kClientPatience = 2s;
constexpr Duration kPauseAfterFailure = 100ms;
constexpr std::string_view kHint = "barostat serves GET /metrics\n";
constexpr std::string_view kRefusal = "this address is not in barostat's metrics-allow\n";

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

// One request, and its reply. It lives until its last handler has run.
class Exchange : public std::enable_shared_from_this<Exchange> {
 public:
  // With no `metrics`, the client is refused.
  Exchange(Tcp::socket socket, const Metrics* metrics)
      : socket_(std::move(socket)),
        timer_(socket_.get_executor(), kClientPatience),
        metrics_(metrics) {}

  void start() {
    const auto self = shared_from_this();
    timer_.async_wait([self](const NetError&) { self->hang_up(); });
    http::async_read_header(socket_, received_, parser_,
                            [self](const NetError& error, std::size_t) { self->answer(error); });
  }

  void hang_up() {
    NetError ignored;
    socket_.close(ignored);
    timer_.cancel();
  }

  [[nodiscard]] bool has_ended() const { return !socket_.is_open(); }
  // A client that is refused counts for less than one that is idle, and that for less than one that
  // is being answered.
  [[nodiscard]] int worth() const { return metrics_ == nullptr ? 0 : reply_.empty() ? 1 : 2; }

 private:
  void answer(const NetError& error) {
    reply_ = metrics_ ? reply_to(error, parser_, *metrics_) : http_reply("403 Forbidden", kRefusal);
    asio::async_write(
        socket_, asio::buffer(reply_),
        [self = shared_from_this()](const NetError&, std::size_t) { self->hang_up(); });
  }

  Tcp::socket socket_;
  asio::steady_timer timer_;
  const Metrics* metrics_;
  boost::beast::flat_buffer received_;
  ScrapeParser parser_;
  std::string reply_;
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
  MetricsServer(const std::string& address, const Metrics& metrics, ScrapeGate& gate)
      : metrics_(metrics), gate_(gate) {
    const Tcp::endpoint endpoint = listen_endpoint(io_, address);
    listener_.open(endpoint.protocol());
    listener_.set_option(Tcp::acceptor::reuse_address(true));
    if (endpoint.address().is_v6()) listener_.set_option(asio::ip::v6_only(false));
    listener_.bind(endpoint);
    listener_.listen();
    port_ = listener_.local_endpoint().port();
    await_client();
    thread_ = std::thread([this] { io_.run(); });
    pthread_setname_np(thread_.native_handle(), "metrics");
  }

  ~MetricsServer() {
    io_.stop();
    thread_.join();
  }

  [[nodiscard]] int port() const { return port_; }

 private:
  void await_client() {
    listener_.async_accept(peer_, [this](const NetError& error, Tcp::socket socket) {
      if (!error) serve(std::move(socket));
      // With no descriptor to spare, accepting again at once would spin.
      pause_.expires_after(error ? kPauseAfterFailure : 0s);
      pause_.async_wait([this](const NetError&) { await_client(); });
    });
  }

  void serve(Tcp::socket socket) {
    std::erase_if(clients_,
                  [](const auto& one) { return one.expired() || one.lock()->has_ended(); });
    if (clients_.size() >= kMostClients) {
      std::ranges::min_element(clients_, {}, [](const auto& one) { return one.lock()->worth(); })
          ->lock()
          ->hang_up();
    }
    const std::string address = peer_.address().to_string();
    const auto client = parse_ip_address(address.substr(0, address.find('%')));
    const bool admitted = client && gate_.admits(*client, monotonic_now());
    if (!admitted) {
      refusals_.failed("refused a scrape from " + address + "; metrics-allow says who may scrape",
                       monotonic_now());
    }
    const auto exchange =
        std::make_shared<Exchange>(std::move(socket), admitted ? &metrics_ : nullptr);
    clients_.push_back(exchange);
    exchange->start();
  }

  const Metrics& metrics_;
  ScrapeGate& gate_;
  asio::io_context io_{1};
  Tcp::acceptor listener_{io_};
  Tcp::endpoint peer_;
  asio::steady_timer pause_{io_};
  std::list<std::weak_ptr<Exchange>> clients_;  // oldest first
  TroubleLog refusals_;
  int port_ = 0;
  std::thread thread_;
};

std::string bound_address(const std::string& address, const MetricsPort& port) {
  if (!port) return address;
  return fmt::format("{}:{}", address.substr(0, address.rfind(':')), port->port());
}

Result<MetricsPort> open_metrics_port(const std::string& address, Metrics& metrics,
                                      ScrapeGate& gate) {
  try {
    return std::make_shared<MetricsServer>(address, metrics, gate);
  } catch (const std::runtime_error& error) {
    return Error{fmt::format(
        "cannot serve metrics on {} ({}); free the port or change --metrics-address. The node is "
        "guarded all the same",
        address, error.what())};
  }
}

}  // namespace barostat::daemon
