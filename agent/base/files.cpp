#include "agent/base/files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <system_error>

#include "agent/base/text.h"

namespace barostat {
namespace {

namespace fs = std::filesystem;

Error error_at(std::string_view subject, int code) {
  return {fmt::format("{}: {}", printable(subject), std::generic_category().message(code)), code};
}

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

Error errno_error(std::string_view subject) { return error_at(subject, errno); }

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
  std::vector<std::string> names;
  std::error_code failure;
  for (fs::directory_iterator entry(path, failure); !failure && entry != end(entry);
       entry.increment(failure)) {
    names.push_back(entry->path().filename());
  }
  if (failure) return error_at(path, failure.value());
  std::sort(names.begin(), names.end());
  return names;
}

Result<Done> make_folders(const std::string& path) {
  std::error_code failure;
  // Whoever could write the daemon's folders could tell it whom to kill.
  if (fs::create_directories(path, failure)) {
    fs::permissions(path, fs::perms::group_write | fs::perms::others_write,
                    fs::perm_options::remove, failure);
  }
  if (failure) return error_at(path, failure.value());
  return Done{};
}

bool path_exists(const std::string& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

bool is_folder(const std::string& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

Result<std::string> real_path(const std::string& path) {
  std::error_code failure;
  std::string resolved = fs::canonical(path, failure);
  if (failure) return error_at(path, failure.value());
  return resolved;
}

std::string join_path(std::string_view folder, std::string_view name) {
  if (folder.empty()) return std::string(name);
  while (folder.size() > 1 && folder.ends_with('/')) folder.remove_suffix(1);
  // As text: fs::path allocates for each step, and every reading joins paths.
  while (name.starts_with('/')) name.remove_prefix(1);
  return std::string(folder).append(name.empty() || folder == "/" ? "" : "/").append(name);
}

std::string parent_folder(std::string_view path) {
  const fs::path whole(path);
  const fs::path parent = (whole.has_filename() ? whole : whole.parent_path()).parent_path();
  return parent.empty() ? "." : parent;
}

}  // namespace barostat
