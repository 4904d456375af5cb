#include "agent/daemon/runtime_dir.h"

#include <fmt/core.h>
#include <sys/file.h>

#include "agent/base/text.h"
#include "agent/daemon/journal.h"

namespace barostat::daemon {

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

}  // namespace barostat::daemon
