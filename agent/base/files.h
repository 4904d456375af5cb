#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "agent/base/result.h"
#include "agent/base/units.h"

namespace barostat {

// Owns a file descriptor.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Fd& operator=(Fd&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Fd();

  explicit operator bool() const { return fd_ >= 0; }
  [[nodiscard]] int get() const { return fd_; }

 private:
  int fd_ = -1;
};

// "SUBJECT: No such file or directory", from errno.
Error errno_error(std::string_view subject);

// Empty on failure, with errno set.
Fd open_folder(const std::string& path);

// Refuses a file that is larger than `limit`.
Result<std::string> read_file(const std::string& path, Bytes limit);
Result<std::string> read_to_end(int fd, const std::string& name, Bytes limit);
Result<Fd> open_to_read(const std::string& path);
// Hands on each line as soon as it has come, until `on_line` fails. An error reads "NAME:LINE:
// cause".
Result<Done> for_each_line(int fd, const std::string& name, Bytes longest_line,
                           const std::function<Result<Done>(std::string_view)>& on_line);

constexpr std::string_view kDraftPrefix = ".barostat-";

// A file that is written in parts. Readers see the old content or the new, never a part. The draft
// gets a name only once it is whole, where the filesystem allows that.
class FileDraft {
 public:
  FileDraft(std::string path, unsigned mode);
  FileDraft(const FileDraft&) = delete;
  ~FileDraft();

  // A failure shows in finish().
  void append(std::string_view text);
  // With `durably`, the new content is on the disk before it replaces the old.
  Result<Done> finish(bool durably = false);

 private:
  bool give_name();

  std::string path_;
  std::string draft_;  // empty while it has no name
  Fd file_;
  std::string unwritten_;
  int failure_ = 0;
};

// The same at once.
Result<Done> replace_file(const std::string& path, std::string_view content, unsigned mode = 0644);

// From here on, std::filesystem with errors as values, and without its heavy header.

// Entry names, sorted bytewise.
Result<std::vector<std::string>> list_folder(const std::string& path);
Result<Done> make_folders(const std::string& path);

// These three follow symlinks.
bool path_exists(const std::string& path);
bool is_folder(const std::string& path);
Result<std::string> real_path(const std::string& path);

// `name` goes below `folder` even if it starts with a slash.
std::string join_path(std::string_view folder, std::string_view name);
std::string parent_folder(std::string_view path);

}  // namespace barostat
