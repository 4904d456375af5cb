#include "tests/support/sockets.h"

#include <sys/socket.h>

#include <algorithm>

namespace barostat::testing {

sockaddr_in loopback_address(int port) {
  return {AF_INET, htons(static_cast<std::uint16_t>(port)), {htonl(INADDR_LOOPBACK)}};
}

void send_to_socket(int socket, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t sent = ::send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent <= 0) return;
    bytes.remove_prefix(sent);
  }
}

std::string receive_from_socket(int socket) {
  std::string bytes(16384, '\0');
  bytes.resize(std::max<ssize_t>(recv(socket, bytes.data(), bytes.size(), 0), 0));
  return bytes;
}

Fd connect_to_loopback(int port) {
  Fd far(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const sockaddr_in address = loopback_address(port);
  if (connect(far.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
    return {};
  return far;
}

}  // namespace barostat::testing
