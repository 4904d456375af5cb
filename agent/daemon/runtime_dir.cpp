#include "agent/daemon/runtime_dir.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "agent/base/documents.h"
#include "agent/base/text.h"
#include "agent/daemon/journal.h"

namespace barostat::daemon {
namespace {

constexpr const char* kStatusSocketName = "status.sock";
constexpr const char* kAnnotatedModeName = "annotated-mode";

Fd open_folder(const std::string& folder) {
  return Fd(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

// Through the folder's descriptor, because a socket's path may hold only 107 bytes.
sockaddr_un status_address(const Fd& folder) {
  sockaddr_un address{.sun_family = AF_UNIX};
  fmt::format("/proc/self/fd/{}/{}", folder.get(), kStatusSocketName)
      .copy(address.sun_path, sizeof address.sun_path - 1);
  return address;
}

}  // namespace

Fd claim_runtime_dir(const std::string& folder) {
  const auto made = make_folders(folder);
  if (!made && made.error().system_code == ENOSPC) {
    log(Severity::Warning, made.error().message + "; going on without a runtime folder");
    return {};
  }
  Fd claimed = open_folder(folder);
  if (!claimed) {
    throw InputError(fmt::format("--runtime-dir: {}; name a folder that this user may write",
                                 (made ? errno_error(folder) : made.error()).message));
  }
  if (::flock(claimed.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw InputError(fmt::format(
        "another barostat is already running with the runtime folder {}; stop it first, or see "
        "what it is doing with `barostat status`",
        printable(folder)));
  }
  return claimed;
}

std::optional<Mode> load_annotated_mode(const std::string& folder) {
  const auto text = read_file(join_path(folder, kAnnotatedModeName), kibibytes(1));
  return text ? parse_mode(trim(*text)) : std::nullopt;
}

Result<Done> store_annotated_mode(const std::string& folder, std::optional<Mode> mode) {
  const std::string path = join_path(folder, kAnnotatedModeName);
  if (mode) return replace_file(path, name_of(*mode));
  if (::unlink(path.c_str()) != 0 && errno != ENOENT) return errno_error(path);
  return Done{};
}

StatusSocket::StatusSocket(EventLoop& loop, const Fd& folder, std::function<Json()> describe)
    : listener_(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)) {
  if (!folder) return;
  ::unlinkat(folder.get(), kStatusSocketName, 0);
  const sockaddr_un address = status_address(folder);
  if (::bind(listener_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      ::listen(listener_.get(), SOMAXCONN) != 0) {
    log(Severity::Warning, errno_error("`barostat status` will not work: its socket").message);
    return;
  }
  source_ = loop.on_ready(listener_.get(), EPOLLIN, [this, describe = std::move(describe)] {
    const Fd peer(::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    if (!peer) return;
    // The document is far smaller than the socket's buffer, so one send takes it whole.
    const std::string text = to_json_text(describe());
    ::send(peer.get(), text.data(), text.size(), MSG_NOSIGNAL);
  });
}

Result<Json> ask_status(const std::string& folder) {
  const std::string path = join_path(folder, kStatusSocketName);
  const Fd opened = open_folder(folder);
  if (!opened) return errno_error(folder);
  const Fd peer(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const timeval patience{.tv_sec = 10};
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO}) {
    ::setsockopt(peer.get(), SOL_SOCKET, option, &patience, sizeof patience);
  }
  const sockaddr_un address = status_address(opened);
  if (::connect(peer.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    return errno_error(path);
  }
  const auto text = read_to_end(peer.get(), path, kMaxConfigFileSize);
  if (!text) return text.error();
  return parse_json(*text, path);
}

}  // namespace barostat::daemon
