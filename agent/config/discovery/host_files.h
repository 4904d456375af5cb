#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "agent/base/json.h"

namespace barostat::config {

// The host's files by the host's own paths. A missing file is silently absent; a broken one is
// absent, and counts as a fault. Every path that is asked for is recorded, so that the daemon can
// follow it.
class HostFiles {
 public:
  explicit HostFiles(std::string root) : root_(std::move(root)) {}

  // Where this program finds `path`.
  [[nodiscard]] std::string locate(std::string_view path) const;
  // The same with symlinks followed as the host would: an absolute one starts at the root.
  // Empty, which names no file, if it is on a mount that does not answer.
  [[nodiscard]] std::string follow(std::string_view path) const;
  // False, with a fault, if a look at the path would hang.
  [[nodiscard]] bool answers(const std::string& located_path) const;
  [[nodiscard]] bool exists(std::string_view path) const;
  // The first that exists, else the first.
  [[nodiscard]] std::string first_existing(const std::vector<std::string>& paths) const;
  // Sorted. The last part of `pattern` may hold shell wildcards.
  [[nodiscard]] std::vector<std::string> matching(const std::string& pattern) const;

  std::optional<std::string> read_text(std::string_view path);
  Json read_yaml(std::string_view path);  // null when absent
  Json read_toml(std::string_view path);

  void note_ignored(const std::string& remark);
  // What a file means cannot be told.
  void note_fault(const std::string& fault) const;
  // The last part of the path may hold shell wildcards.
  void note_looked_at(const std::string& located_path) const { looked_at_->insert(located_path); }
  void note_source(const std::string& located_path);
  [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }
  [[nodiscard]] const std::vector<std::string>& sources() const { return sources_; }
  [[nodiscard]] const std::set<std::string>& looked_at() const { return *looked_at_; }
  [[nodiscard]] bool met_dead_mount() const { return met_dead_mount_; }
  // Those since the last call.
  std::vector<std::string> take_faults() { return std::exchange(faults_, {}); }

 private:
  std::string root_;
  std::vector<std::string> notes_;
  mutable std::vector<std::string> faults_;
  mutable bool met_dead_mount_ = false;
  std::vector<std::string> sources_;
  // Shared by copies: a distribution that is not there today may be installed tomorrow.
  std::shared_ptr<std::set<std::string>> looked_at_ = std::make_shared<std::set<std::string>>();
};

// The items of a list, or a lone scalar, as text. Empty ones are left out.
std::vector<std::string> texts_of(const Json& value);

}  // namespace barostat::config
