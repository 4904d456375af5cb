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

#include "agent/base/line_splitter.h"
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

Result<Fd> open_to_read(const std::string& path) {
  // O_NONBLOCK, or a FIFO with no writer would hold the open for ever.
  Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK));
  if (!file || ::fcntl(file.get(), F_SETFL, 0) != 0) return errno_error(path);
  return file;
}

Result<std::string> read_file(const std::string& path, Bytes limit) {
  const auto file = open_to_read(path);
  return file ? read_to_end(file->get(), path, limit) : file.error();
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

Result<Done> for_each_line(int fd, const std::string& name, Bytes longest_line,
                           const std::function<Result<Done>(std::string_view)>& on_line) {
  LineSplitter splitter(longest_line.count());
  std::int64_t number = 0;
  Result<Done> outcome = Done{};
  const auto take = [&](std::string_view line) {
    if (!outcome) return;
    ++number;
    if (!trim(line).empty()) outcome = on_line(line);
  };
  std::array<char, 16384> block;
  for (ssize_t length = 1; length != 0 && outcome;) {
    length = ::read(fd, block.data(), block.size());
    if (length < 0 && errno != EINTR) return errno_error(name);
    if (length == 0) take(splitter.unfinished());
    if (length <= 0 || splitter.feed(std::string_view(block.data(), length), take) || !outcome)
      continue;
    ++number;
    outcome = Error{"the line is longer than the limit of " + format_bytes(longest_line)};
  }
  if (outcome) return outcome;
  return Error{fmt::format("{}:{}: {}", printable(name), number, outcome.error().message)};
}

FileDraft::FileDraft(std::string path, unsigned mode)
    : path_(std::move(path)),
      file_(::open(parent_folder(path_).c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode)) {
  if (!file_ && errno == EOPNOTSUPP) {
    draft_ = join_path(parent_folder(path_), fmt::format("{}XXXXXX", kDraftPrefix));
    file_ = Fd(::mkostemp(draft_.data(), O_CLOEXEC));
  }
  if (!file_ || ::fchmod(file_.get(), mode) != 0) failure_ = errno;
}

FileDraft::~FileDraft() {
  if (file_ && !draft_.empty()) ::unlink(draft_.c_str());
}

bool FileDraft::give_name() {
  struct stat about {};
  if (::fstat(file_.get(), &about) != 0) return false;
  draft_ = join_path(parent_folder(path_), fmt::format("{}{}", kDraftPrefix, about.st_ino));
  return ::linkat(AT_FDCWD, fmt::format("/proc/self/fd/{}", file_.get()).c_str(), AT_FDCWD,
                  draft_.c_str(), AT_SYMLINK_FOLLOW) == 0;
}

void FileDraft::append(std::string_view text) {
  constexpr std::size_t kBlockBytes = 32768;
  if (failure_ != 0) return;
  if (unwritten_.size() + text.size() < kBlockBytes) {
    unwritten_ += text;
    return;
  }
  if (!write_whole(file_.get(), unwritten_) || !write_whole(file_.get(), text)) failure_ = errno;
  unwritten_.clear();
}

Result<Done> FileDraft::finish(bool durably) {
  if (failure_ != 0) return error_at(path_, failure_);
  if (!write_whole(file_.get(), unwritten_) || (durably && ::fsync(file_.get()) != 0) ||
      (draft_.empty() && !give_name()) || ::rename(draft_.c_str(), path_.c_str()) != 0) {
    return errno_error(path_);
  }
  file_ = Fd();
  return Done{};
}

Result<Done> replace_file(const std::string& path, std::string_view content, unsigned mode) {
  FileDraft draft(path, mode);
  draft.append(content);
  return draft.finish();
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
