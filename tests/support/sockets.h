#pragma once

#include <netinet/in.h>

#include <string>
#include <string_view>

#include "agent/base/files.h"

namespace barostat::testing {

sockaddr_in loopback_address(int port);
Fd connect_to_loopback(int port);  // invalid if it is refused
void send_to_socket(int socket, std::string_view bytes);
// Empty once the other end has hung up.
std::string receive_from_socket(int socket);

}  // namespace barostat::testing
