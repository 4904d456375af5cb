#include "probes/host_processes.h"

#include "agent/base/files.h"
#include "agent/base/text.h"

namespace barostat::probes {
namespace {

constexpr Bytes kLargestProcessFile = kibibytes(64);

HostProcess parse_process_status(std::string_view text, std::int64_t pid) {
  HostProcess process{.pid = pid};
  for (const std::string_view line : split(text, '\n')) {
    const auto words = split_words(line);
    if (words.size() < 2) continue;
    const std::int64_t number = parse_integer(words[1]).value_or(0);
    if (words[0] == "Name:") process.name = trim(line.substr(line.find(':') + 1));
    if (words[0] == "RssAnon:" || words[0] == "RssShmem:") process.memory += kibibytes(number);
    if (words[0] == "Threads:") process.threads = Amount(number);
  }
  return process;
}

}  // namespace

std::vector<HostProcess> list_host_processes(const std::string& root) {
  const std::string proc = join_path(root, "proc");
  const auto names = list_folder(proc);
  if (!names) return {};
  std::vector<HostProcess> processes;
  for (const std::string& name : *names) {
    const auto pid = parse_integer(name);
    if (!pid) continue;
    const auto cgroup = read_file(join_path(proc, name + "/cgroup"), kLargestProcessFile);
    if (!cgroup || cgroup->find("kubepods") != std::string::npos) continue;
    const auto status = read_file(join_path(proc, name + "/status"), kLargestProcessFile);
    if (status) processes.push_back(parse_process_status(*status, *pid));
  }
  return processes;
}

}  // namespace barostat::probes
