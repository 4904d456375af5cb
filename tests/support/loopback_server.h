#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "agent/base/files.h"

namespace barostat::testing {

struct SeenRequest {
  std::string method;
  std::string target;
  std::multimap<std::string, std::string> headers;  // names in lower case
  std::string body;
  int connection = 0;  // counts from 1

  [[nodiscard]] std::string header(const std::string& name) const;
  [[nodiscard]] bool mentions(std::string_view text) const {
    return target.find(text) != std::string::npos;
  }
  [[nodiscard]] bool is_watch() const { return mentions("watch=true"); }
};

// The server's end of one connection.
class Peer {
 public:
  Peer(Fd socket, const std::atomic<bool>& closing)
      : socket_(std::move(socket)), closing_(closing) {}

  std::optional<SeenRequest> read_request();
  void send(std::string_view bytes) const;
  // Each of `headers` ends with CRLF.
  void reply(int status, std::string_view body, std::string_view headers = "") const;
  void begin_stream() const;
  void send_chunk(std::string_view bytes) const;  // an empty one ends the stream
  void hang_up() const;
  // Waits a moment. False once either end has gone.
  [[nodiscard]] bool stays() const;
  void stay_silent() const;
  // Copies bytes both ways between the client and a loopback port, until one hangs up.
  void tunnel_to(int port) const;

 private:
  bool receive();

  Fd socket_;
  const std::atomic<bool>& closing_;
  std::string unread_;
};

// Plain HTTP on a loopback port, with a thread for each connection.
class LoopbackServer {
 public:
  using Handler = std::function<void(const SeenRequest&, const Peer&)>;

  // Throws if it cannot listen.
  explicit LoopbackServer(Handler handler, bool ipv6 = false);
  ~LoopbackServer();

  [[nodiscard]] int port() const { return port_; }
  [[nodiscard]] const std::string& url() const { return url_; }
  [[nodiscard]] std::vector<SeenRequest> requests(std::string_view target_part = "") const;

 private:
  void serve(Fd socket, int connection);

  Handler handler_;
  Fd listener_;
  int port_ = 0;
  std::string url_;
  std::atomic<bool> closing_{false};
  mutable std::mutex mutex_;
  std::vector<SeenRequest> requests_;
  std::thread acceptor_;
};

}  // namespace barostat::testing
