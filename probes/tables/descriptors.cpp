#include "probes/tables/descriptors.h"

#include <dirent.h>
#include <fmt/core.h>

#include <memory>

#include "agent/base/files.h"
#include "agent/base/text.h"

namespace barostat::probes {

void for_each_descriptor(const std::string& root, Amount most_of_process,
                         const std::function<void(const Descriptor&)>& visit) {
  const auto names = list_folder(join_path(root, "proc"));
  if (!names) return;
  Amount left(2'000'000);  // a few seconds' work
  for (const std::string& name : *names) {
    const auto pid = parse_integer(name);
    if (!pid) continue;
    const std::string path = join_path(root, fmt::format("proc/{}/fd", *pid));
    const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir(path.c_str()), closedir);
    for (Amount seen; folder && seen < most_of_process && left > Amount();) {
      const dirent* entry = readdir(folder.get());
      if (entry == nullptr) break;
      if (entry->d_name[0] == '.') continue;
      seen += Amount(1);
      left -= Amount(1);
      visit({static_cast<int>(*pid), dirfd(folder.get()), entry->d_name});
    }
  }
}

std::map<int, Amount> count_descriptors(const std::string& root) {
  // The kernel's default for fs.nr_open.
  constexpr Amount kMostOfProcess(1 << 20);
  std::map<int, Amount> counts;
  for_each_descriptor(root, kMostOfProcess,
                      [&](const Descriptor& one) { counts[one.pid] += Amount(1); });
  return counts;
}

}  // namespace barostat::probes
