#include "agent/base/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <system_error>

#include "agent/base/text.h"

namespace barostat {
namespace {

bool write_whole(int fd, std::string_view content) {
  while (!content.empty()) {
    const ssize_t written = ::write(fd, content.data(), content.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) content.remove_prefix(written);
  }
  return true;
}

}  // namespace

Fd::~Fd() {
  if (fd_ >= 0) ::close(fd_);
}

Error errno_error(std::string_view subject) {
  const int code = errno;
  return {fmt::format("{}: {}", printable(subject), std::generic_category().message(code)), code};
}

Fd open_folder(const std::string& path) {
  return Fd(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

Result<std::string> read_file(const std::string& path, Bytes limit) {
  // O_NONBLOCK, or a FIFO with no writer would hold the open for ever.
  const Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK));
  if (!file || ::fcntl(file.get(), F_SETFL, 0) != 0) return errno_error(path);
  return read_to_end(file.get(), path, limit);
}

Result<std::string> read_to_end(int fd, const std::string& name, Bytes limit) {
  std::string content;
  std::array<char, 4096> block;
  for (;;) {
    const ssize_t length = ::read(fd, block.data(), block.size());
    if (length == 0) return content;
    if (length < 0 && errno != EINTR) return errno_error(name);
    if (length > 0) content.append(block.data(), length);
    if (std::cmp_greater(content.size(), limit.count())) {
      return Error{fmt::format("{}: too large: the size limit is {}; is it the right file?",
                               printable(name), format_bytes(limit)),
                   EFBIG};
    }
  }
}

Result<Done> replace_file(const std::string& path, std::string_view content, unsigned mode) {
  std::string draft = join_path(parent_folder(path), ".barostat-XXXXXX");
  const Fd file(::mkostemp(draft.data(), O_CLOEXEC));
  if (!file) return errno_error(path);
  if (::fchmod(file.get(), mode) == 0 && write_whole(file.get(), content) &&
      ::rename(draft.c_str(), path.c_str()) == 0) {
    return Done{};
  }
  Error error = errno_error(path);
  ::unlink(draft.c_str());
  return error;
}

Result<std::vector<std::string>> list_folder(const std::string& path) {
  DIR* folder = ::opendir(path.c_str());
  if (folder == nullptr) return errno_error(path);
  std::vector<std::string> names;
  for (errno = 0; const dirent* entry = ::readdir(folder); errno = 0) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  const int failure = errno;
  ::closedir(folder);
  errno = failure;
  if (failure != 0) return errno_error(path);
  std::sort(names.begin(), names.end());
  return names;
}

Result<Done> make_folders(const std::string& path) {
  if (is_folder(path)) return Done{};
  if (const std::string parent = parent_folder(path); parent != path) {
    if (auto made = make_folders(parent); !made) return made;
  }
  if (::mkdir(path.c_str(), 0755) == 0) return Done{};
  Error error = errno_error(path);
  if (is_folder(path)) return Done{};
  return error;
}

bool path_exists(const std::string& path) { return ::access(path.c_str(), F_OK) == 0; }

bool is_folder(const std::string& path) {
  struct stat status {};
  return ::stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode);
}

std::string join_path(std::string_view folder, std::string_view name) {
  if (folder.empty()) return std::string(name);
  while (folder.ends_with('/')) folder.remove_suffix(1);
  while (name.starts_with('/')) name.remove_prefix(1);
  if (name.empty() && !folder.empty()) return std::string(folder);
  return fmt::format("{}/{}", folder, name);
}

std::string parent_folder(std::string_view path) {
  while (path.size() > 1 && path.ends_with('/')) path.remove_suffix(1);
  const auto slash = path.rfind('/');
  if (slash == std::string_view::npos) return ".";
  return std::string(path.substr(0, std::max<std::size_t>(slash, 1)));
}

}  // namespace barostat
