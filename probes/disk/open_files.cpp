#include "probes/disk/open_files.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <memory>

#include "agent/base/files.h"
#include "agent/base/text.h"
#include "probes/disk/walk.h"

namespace barostat::probes {
namespace {

// A proxy may hold a million sockets, and each costs a system call.
constexpr int kMostDescriptorsOfProcess = 20'000;
constexpr std::size_t kMostOpenFiles = 50'000;

Bytes read_bytes_written(const std::string& process_folder) {
  const auto text = read_file(process_folder + "/io", kibibytes(4));
  if (!text) return {};
  for (const std::string_view line : split(*text, '\n')) {
    const auto words = split_words(line);
    if (words.size() == 2 && words[0] == "write_bytes:") {
      return Bytes(parse_integer(words[1]).value_or(0));
    }
  }
  return {};
}

// A parent takes over the counter of a child that ends, and these are the parents of pods'
// processes.
bool reaps_containers(const std::string& process_folder) {
  const auto name = read_file(process_folder + "/comm", kibibytes(1));
  return name && (name->starts_with("containerd-shim") || name->starts_with("conmon"));
}

void note_open_file(Activity& activity, FileId id, const OpenFile& file) {
  OpenFile& known = activity.files.try_emplace(id, file).first->second;
  if (file.for_writing != known.for_writing) {
    if (file.for_writing) known = file;
  } else if (file.party != known.party) {
    known.party = kHostParty;
  }
}

void add_open_files(Activity& activity, const std::string& process_folder, const OpenFile& holder,
                    WalkProgress& progress) {
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir((process_folder + "/fd").c_str()),
                                                   closedir);
  if (!folder) return;
  for (int count = 0; count < kMostDescriptorsOfProcess && progress.step(); ++count) {
    const dirent* entry = readdir(folder.get());
    if (entry == nullptr || activity.files.size() >= kMostOpenFiles) return;
    struct statx target {};
    struct statx link {};
    if (!look_at_entry(dirfd(folder.get()), entry->d_name, target, true) ||
        !S_ISREG(target.stx_mode) || !look_at_entry(dirfd(folder.get()), entry->d_name, link)) {
      continue;
    }
    OpenFile file = holder;
    file.mount_id = static_cast<std::int64_t>(target.stx_mnt_id);
    file.use = use_of(target);
    file.deleted = target.stx_nlink == 0;
    // The link's own mode tells how the file was opened.
    file.for_writing = (link.stx_mode & S_IWUSR) != 0;
    if (file.deleted || file.for_writing) note_open_file(activity, id_of(target), file);
  }
}

}  // namespace

Activity read_activity(const std::string& root, const std::map<int, std::string>& party_by_pid,
                       WalkProgress& progress) {
  Activity activity;
  for (const auto& [pid, party] : party_by_pid) {
    const std::string folder = join_path(root, fmt::format("proc/{}", pid));
    if (!progress.enter(folder)) continue;
    const Bytes written = read_bytes_written(folder);
    if (written > Bytes() && (party != kHostParty || !reaps_containers(folder)))
      activity.written[party] += written;
    add_open_files(activity, folder, {party, pid}, progress);
  }
  return activity;
}

}  // namespace barostat::probes
