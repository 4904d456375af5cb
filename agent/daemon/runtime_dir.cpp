#include "agent/daemon/runtime_dir.h"

#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include "agent/base/text.h"
#include "agent/daemon/journal.h"

namespace barostat::daemon {
namespace {

constexpr const char* kAnnotatedModeName = "annotated-mode";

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

}  // namespace barostat::daemon
