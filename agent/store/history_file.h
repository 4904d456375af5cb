// The histories in the runtime folder, so that a restart or an upgrade changes no verdict.
#pragma once

#include <string>

#include "agent/base/files.h"
#include "agent/policy/eviction/history.h"

namespace barostat::store {

// All take the `--host-root` that was measured. Times are on the monotonic clock, so a file from
// another boot is refused, like one of another host or of an unknown format. ENOENT if there is
// none.
Result<policy::Histories> read_histories(const std::string& runtime_dir, const std::string& root);
Result<Done> write_histories(const std::string& runtime_dir, const std::string& root,
                             const policy::Histories& histories);

// The same, one signal at a time, so that a copy of them all is never needed.
class HistoryDraft {
 public:
  HistoryDraft(const std::string& runtime_dir, const std::string& root);
  void add(Signal signal, const policy::History& history);
  Result<Done> finish() { return file_.finish(); }

 private:
  FileDraft file_;
};

}  // namespace barostat::store
