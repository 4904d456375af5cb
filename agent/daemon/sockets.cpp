#include "agent/daemon/sockets.h"

#include <fmt/core.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "agent/base/documents.h"
#include "agent/daemon/journal.h"

namespace barostat::daemon {
namespace {

constexpr const char* kStatusSocketName = "status.sock";
constexpr const char* kTopSocketName = "top.sock";
constexpr long kMostTopClients = 8;
constexpr std::chrono::seconds kPatienceWithClient = 2s;
constexpr std::chrono::seconds kPatienceWithDaemon = 10s;

// Through the folder's descriptor, because a socket's path may hold only 107 bytes.
sockaddr_un socket_address(const Fd& folder, const char* name) {
  sockaddr_un address{.sun_family = AF_UNIX};
  fmt::format("/proc/self/fd/{}/{}", folder.get(), name)
      .copy(address.sun_path, sizeof address.sun_path - 1);
  return address;
}

void set_patience(const Fd& socket, std::chrono::seconds patience) {
  const timeval time{.tv_sec = patience.count()};
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO}) {
    ::setsockopt(socket.get(), SOL_SOCKET, option, &time, sizeof time);
  }
}

Fd listen_in(const Fd& folder, const char* name) {
  if (!folder) return {};
  Fd listener(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  ::unlinkat(folder.get(), name, 0);
  const sockaddr_un address = socket_address(folder, name);
  if (::bind(listener.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 &&
      ::listen(listener.get(), SOMAXCONN) == 0) {
    return listener;
  }
  log(Severity::Warning, "commands cannot ask the daemon: " + errno_error(name).message);
  return {};
}

void send_text(const Fd& peer, std::string_view text) {
  ::send(peer.get(), text.data(), text.size(), MSG_NOSIGNAL);
}

Result<Json> ask_daemon(const std::string& folder, const char* name, std::string_view question,
                        std::chrono::seconds patience) {
  const std::string path = join_path(folder, name);
  const Fd opened = open_folder(folder);
  if (!opened) return errno_error(folder);
  const Fd peer(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  set_patience(peer, patience);
  const sockaddr_un address = socket_address(opened, name);
  if (::connect(peer.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    return errno_error(path);
  }
  send_text(peer, question);
  ::shutdown(peer.get(), SHUT_WR);
  const auto text = read_to_end(peer.get(), path, kMaxManifestFileSize);
  if (!text) return text.error();
  if (text->empty()) return Error{"it is stopping, or has too many clients"};
  return parse_json(*text, path);
}

struct TopClient {
  Fd socket;
  std::shared_ptr<int> share;
};

}  // namespace

StatusSocket::StatusSocket(EventLoop& loop, const Fd& folder, std::function<Json()> describe)
    : listener_(listen_in(folder, kStatusSocketName)) {
  if (!listener_) return;
  source_ = loop.on_ready(listener_.get(), EPOLLIN, [this, describe = std::move(describe)] {
    const Fd peer(::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    // The document is far smaller than the socket's buffer, so one send takes it whole.
    if (peer) send_text(peer, to_json_text(describe()));
  });
}

TopSocket::TopSocket(EventLoop& loop, Worker& worker, const Fd& folder,
                     std::function<void(std::string_view, Reply)> describe)
    : loop_(loop),
      worker_(worker),
      describe_(std::move(describe)),
      listener_(listen_in(folder, kTopSocketName)) {
  if (listener_) source_ = loop.on_ready(listener_.get(), EPOLLIN, [this] { accept(); });
}

void TopSocket::accept() {
  const auto client = std::make_shared<TopClient>(
      TopClient{Fd(::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)), clients_});
  if (!client->socket || clients_.use_count() - 1 > kMostTopClients) return;
  set_patience(client->socket, kPatienceWithClient);
  const Reply reply = [this, client](const Json& answer) {
    worker_.submit([client, text = to_json_text(answer)] {
      send_text(client->socket, text);
      ::shutdown(client->socket.get(), SHUT_WR);
    });
  };
  worker_.submit(
      loop_, [client] { return read_to_end(client->socket.get(), kTopSocketName, Bytes(16)); },
      [this, reply](const Result<std::string>& question) {
        if (question) describe_(*question, reply);
      });
}

bool takes_a_walk(std::string_view question) {
  return question == name_of(Resource::Disk) || question == name_of(Resource::Inodes) ||
         question == kInotifyQuestion || question == kFindingsQuestion;
}

Result<Json> ask_status(const std::string& folder) {
  return ask_daemon(folder, kStatusSocketName, "", kPatienceWithDaemon);
}

Result<Json> ask_top(const std::string& folder, std::string_view question) {
  return ask_daemon(
      folder, kTopSocketName, question,
      takes_a_walk(question) || question == kIoQuestion ? kPatienceWithWalk : kPatienceWithDaemon);
}

}  // namespace barostat::daemon
