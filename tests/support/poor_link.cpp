#include "tests/support/poor_link.h"

#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <climits>
#include <deque>
#include <vector>

#include "agent/base/clock.h"
#include "tests/support/http.h"
#include "tests/support/sockets.h"

namespace barostat::testing {
namespace {

constexpr int kLinkPollMs = 10;

struct InFlight {
  Instant due;
  int to = 0;
  std::string bytes;  // empty: the sender has hung up
};

}  // namespace

PoorLink::PoorLink(std::string server, Duration round_trip)
    : server_(std::move(server)),
      round_trip_(round_trip),
      port_(free_ports()),
      listener_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  const sockaddr_in address = loopback_address(port_);
  if (bind(listener_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      listen(listener_.get(), 64) != 0) {
    throw std::runtime_error(errno_error("listening on loopback").message);
  }
  acceptor_ = std::thread([this] {
    std::vector<std::thread> connections;
    pollfd ready{listener_.get(), POLLIN};
    while (!closing_) {
      if (poll(&ready, 1, kLinkPollMs) <= 0) continue;
      connections.emplace_back(&PoorLink::carry, this,
                               Fd(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)),
                               ++accepted_);
    }
    for (std::thread& connection : connections) connection.join();
  });
}

PoorLink::~PoorLink() {
  closing_ = true;
  acceptor_.join();
}

std::string PoorLink::reroute(const std::string& kubeconfig) const {
  std::string text = read_file(kubeconfig, mebibytes(1)).or_throw();
  text.replace(text.find(server_), server_.size(), "https://127.0.0.1:" + std::to_string(port_));
  return folder_.write("kubeconfig", text);
}

void PoorLink::set_down(bool down) { swallowed_ = down ? INT_MAX : accepted_.load(); }

void PoorLink::carry(const Fd& near, int number) const {
  const Fd far = connect_to_loopback(std::stoi(server_.substr(server_.rfind(':') + 1)));
  const std::array sockets{near.get(), far.get()};
  std::array<pollfd, 2> ends{{{near.get(), POLLIN}, {far.get(), POLLIN}}};
  const Instant connected_at = monotonic_now() + round_trip_;
  std::deque<InFlight> in_flight;
  while (!closing_ && far) {
    poll(ends.data(), ends.size(), kLinkPollMs);
    for (std::size_t from = 0; from < ends.size(); ++from) {
      if (ends.at(from).revents == 0) continue;
      in_flight.push_back({std::max(monotonic_now(), connected_at) + round_trip_ / 2,
                           sockets.at(1 - from), receive_from_socket(sockets.at(from))});
      if (in_flight.back().bytes.empty()) ends.at(from).fd = -1;
    }
    if (number <= swallowed_) in_flight.clear();
    for (; !in_flight.empty() && in_flight.front().due <= monotonic_now(); in_flight.pop_front()) {
      if (in_flight.front().bytes.empty()) return;
      send_to_socket(in_flight.front().to, in_flight.front().bytes);
    }
  }
}

}  // namespace barostat::testing
