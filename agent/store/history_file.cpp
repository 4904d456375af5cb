#include "agent/store/history_file.h"

#include "agent/base/clock.h"
#include "agent/base/documents.h"
#include "agent/base/text.h"
#include "agent/store/history_migration.h"
#include "agent/store/rule_state.h"

namespace barostat::store {
namespace {

constexpr const char* kHistoryFileName = "history.jsonl";
constexpr int kHistoryFormat = 2;
constexpr Bytes kLongestHistoryLine = mebibytes(4);

Json history_header(int format, const std::string& root) {
  return Json::object({{"format", format}, {"boot", boot_id()}, {"root", root}});
}

}  // namespace

Result<policy::Histories> read_histories(const std::string& runtime_dir, const std::string& root) {
  const std::string path = join_path(runtime_dir, kHistoryFileName);
  const auto file = open_to_read(path);
  if (!file) return file.error();
  policy::Histories histories;
  std::optional<bool> is_old;
  const auto read = for_each_line(
      file->get(), path, kLongestHistoryLine, [&](std::string_view line) -> Result<Done> {
        const auto json = parse_json(line, path);
        if (!json) return Error{"not valid JSON"};
        if (is_old) {
          return *is_old ? read_history_of_format_1(*json, monotonic_now(), histories)
                         : read_history(*json, monotonic_now(), histories);
        }
        is_old = *json == history_header(1, root);
        if (*is_old || *json == history_header(kHistoryFormat, root)) return Done{};
        return Error{"it is from another boot, host root or format"};
      });
  if (!read) return read.error();
  return histories;
}

Result<Done> write_histories(const std::string& runtime_dir, const std::string& root,
                             const policy::Histories& histories) {
  HistoryDraft draft(runtime_dir, root);
  for (const Signal signal : kEvictionSignals) draft.add(signal, histories[signal]);
  return draft.finish();
}

HistoryDraft::HistoryDraft(const std::string& runtime_dir, const std::string& root)
    : file_(join_path(runtime_dir, kHistoryFileName), 0600) {
  file_.append(to_json_text(history_header(kHistoryFormat, root)) + "\n");
}

void HistoryDraft::add(Signal signal, const policy::History& history) {
  write_history(signal, history, {}, [&](std::string_view object) {
    file_.append(object);
    file_.append("\n");
  });
}

}  // namespace barostat::store
