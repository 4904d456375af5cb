#include "probes/tables/counters.h"

#include <cerrno>

#include "agent/base/text.h"

namespace barostat::probes {
namespace {

Reading<TableUse> table_use_of(const Reading<Amount>& used, const Reading<Amount>& limit) {
  if (!limit) return Reading<TableUse>::absent_like(limit);
  if (!used) return Reading<TableUse>::absent_like(used);
  if (*limit <= Amount()) return Reading<TableUse>::unsupported("it has no limit");
  return TableUse{*used, *limit};
}

}  // namespace

Reading<Amount> read_number(const std::string& path, KeptFiles* kept, std::size_t place) {
  KernelFile file(path, Bytes(64));
  const auto text = file.read_once(kept);
  if (!text) {
    return text.error().system_code == ENOENT ? Reading<Amount>::unsupported(text.error().message)
                                              : Reading<Amount>::unknown(text.error().message);
  }
  const auto words = split_words(*text);
  const std::string_view word = text->ends_with('\n') && place < words.size() ? words[place] : "";
  if (word == "max") return Reading<Amount>::unsupported(path + " sets no limit");
  if (const auto number = parse_integer(word)) return Amount(*number);
  return Reading<Amount>::unknown(file.lacks("a number"));
}

Reading<TableUse> read_open_files(const std::string& root, KeptFiles* kept) {
  return table_use_of(read_number(join_path(root, "proc/sys/fs/file-nr"), kept),
                      read_number(join_path(root, "proc/sys/fs/file-max"), kept));
}

Reading<TableUse> read_tracked_connections(const std::string& root, KeptFiles* kept) {
  const std::string stem = join_path(root, "proc/sys/net/netfilter/nf_conntrack_");
  const Reading<Amount> limit = read_number(stem + "max", kept);
  return table_use_of(limit ? read_number(stem + "count", kept) : limit, limit);
}

Reading<TableUse> read_tasks(const std::string& pids_dir, KeptFiles* kept) {
  const Reading<Amount> limit = read_number(join_path(pids_dir, "pids.max"), kept);
  return table_use_of(limit ? read_number(join_path(pids_dir, "pids.current"), kept) : limit,
                      limit);
}

}  // namespace barostat::probes
