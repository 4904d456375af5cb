#include "tests/support/loopback_server.h"

#include <fmt/core.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>

#include "agent/base/text.h"
#include "tests/support/sockets.h"

namespace barostat::testing {
namespace {

constexpr int kPeerPollMs = 20;

}  // namespace

std::string SeenRequest::header(const std::string& name) const {
  std::vector<std::string> values;
  for (const auto& [key, value] : headers) {
    if (key == name) values.push_back(value);
  }
  return join(values, ",");
}

bool Peer::receive() {
  pollfd ready{socket_.get(), POLLIN};
  while (!closing_ && poll(&ready, 1, kPeerPollMs) <= 0) {
  }
  const std::string bytes = closing_ ? "" : receive_from_socket(socket_.get());
  unread_ += bytes;
  return !bytes.empty();
}

std::optional<SeenRequest> Peer::read_request() {
  while (unread_.find("\r\n\r\n") == std::string::npos) {
    if (!receive()) return std::nullopt;
  }
  const std::string head = unread_.substr(0, unread_.find("\r\n\r\n"));
  unread_.erase(0, head.size() + 4);
  const auto lines = split(head, '\n');
  const auto words = split_words(lines.at(0));
  SeenRequest request{std::string(words.at(0)), std::string(words.at(1))};
  for (std::size_t at = 1; at < lines.size(); ++at) {
    const std::size_t colon = lines[at].find(':');
    request.headers.emplace(lower_case(lines[at].substr(0, colon)),
                            trim(lines[at].substr(colon + 1)));
  }
  const auto length = parse_integer(request.header("content-length")).value_or(0);
  while (std::ssize(unread_) < length) {
    if (!receive()) return std::nullopt;
  }
  request.body = unread_.substr(0, length);
  unread_.erase(0, length);
  return request;
}

void Peer::send(std::string_view bytes) const { send_to_socket(socket_.get(), bytes); }

void Peer::reply(int status, std::string_view body, std::string_view headers) const {
  send(fmt::format("HTTP/1.1 {} Scripted\r\nContent-Length: {}\r\n{}\r\n", status, body.size(),
                   headers));
  send(body);
}

void Peer::begin_stream() const { send("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"); }

void Peer::send_chunk(std::string_view bytes) const {
  send(fmt::format("{:x}\r\n{}\r\n", bytes.size(), bytes));
}

void Peer::hang_up() const { shutdown(socket_.get(), SHUT_RDWR); }

bool Peer::stays() const {
  pollfd gone{socket_.get(), POLLRDHUP};
  return poll(&gone, 1, kPeerPollMs) <= 0 && !closing_;
}

void Peer::stay_silent() const {
  while (stays()) {
  }
}

void Peer::tunnel_to(int port) const {
  const Fd far = connect_to_loopback(port);
  bool open = static_cast<bool>(far);
  std::array<pollfd, 2> ends{{{socket_.get(), POLLIN}, {far.get(), POLLIN}}};
  while (open && !closing_) {
    if (poll(ends.data(), ends.size(), kPeerPollMs) <= 0) continue;
    const std::size_t from = ends[0].revents != 0 ? 0 : 1;
    const std::string bytes = receive_from_socket(ends[from].fd);
    send_to_socket(ends[1 - from].fd, bytes);
    open = !bytes.empty();
  }
  hang_up();
}

LoopbackServer::LoopbackServer(Handler handler, bool ipv6)
    : handler_(std::move(handler)),
      listener_(socket(ipv6 ? AF_INET6 : AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  sockaddr_in v4 = loopback_address(0);
  sockaddr_in6 v6{.sin6_family = AF_INET6, .sin6_addr = in6addr_loopback};
  auto* address = ipv6 ? reinterpret_cast<sockaddr*>(&v6) : reinterpret_cast<sockaddr*>(&v4);
  socklen_t length = ipv6 ? sizeof v6 : sizeof v4;
  if (bind(listener_.get(), address, length) != 0 || listen(listener_.get(), 64) != 0 ||
      getsockname(listener_.get(), address, &length) != 0) {
    throw std::runtime_error(errno_error("listening on loopback").message);
  }
  port_ = ntohs(ipv6 ? v6.sin6_port : v4.sin_port);
  url_ = fmt::format("http://{}:{}", ipv6 ? "[::1]" : "127.0.0.1", port_);
  acceptor_ = std::thread([this] {
    std::vector<std::thread> connections;
    pollfd ready{listener_.get(), POLLIN};
    while (!closing_) {
      if (poll(&ready, 1, kPeerPollMs) <= 0) continue;
      connections.emplace_back(&LoopbackServer::serve, this,
                               Fd(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)),
                               static_cast<int>(connections.size()) + 1);
    }
    for (std::thread& connection : connections) connection.join();
  });
}

LoopbackServer::~LoopbackServer() {
  closing_ = true;
  acceptor_.join();
}

void LoopbackServer::serve(Fd socket, int connection) {
  const int on = 1;
  setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  Peer peer(std::move(socket), closing_);
  while (auto request = peer.read_request()) {
    request->connection = connection;
    {
      const std::lock_guard lock(mutex_);
      requests_.push_back(*request);
    }
    handler_(*request, peer);
  }
}

std::vector<SeenRequest> LoopbackServer::requests(std::string_view target_part) const {
  const std::lock_guard lock(mutex_);
  std::vector<SeenRequest> matching = requests_;
  std::erase_if(matching,
                [&](const SeenRequest& request) { return !request.mentions(target_part); });
  return matching;
}

}  // namespace barostat::testing
