#include "probes/host_processes.h"

#include <fmt/core.h>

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
    if (words[0] == "RssAnon:" || words[0] == "RssShmem:" || words[0] == "VmSwap:") {
      process.memory += kibibytes(number);
    }
    if (words[0] == "PPid:") process.parent_pid = number;
    if (words[0] == "Threads:") process.threads = Amount(number);
  }
  return process;
}

Result<std::string> read_process_file(const std::string& root, std::int64_t pid,
                                      std::string_view name) {
  return read_file(join_path(root, fmt::format("proc/{}/{}", pid, name)), kLargestProcessFile);
}

}  // namespace

Result<HostProcess> read_host_process(const std::string& root, std::int64_t pid) {
  const auto status = read_process_file(root, pid, "status");
  if (!status) return status.error();
  return parse_process_status(*status, pid);
}

Result<std::string> read_process_cgroups(const std::string& root, std::int64_t pid) {
  return read_process_file(root, pid, "cgroup");
}

Result<std::int64_t> read_oom_score_adj(const std::string& root, std::int64_t pid) {
  const auto text = read_process_file(root, pid, "oom_score_adj");
  if (!text) return text.error();
  if (const auto adjustment = parse_integer(trim(*text))) return *adjustment;
  return Error{fmt::format("the oom_score_adj of process {} is not a number", pid)};
}

std::vector<HostProcess> list_host_processes(const std::string& root) {
  const auto names = list_folder(join_path(root, "proc"));
  if (!names) return {};
  std::vector<HostProcess> processes;
  for (const std::string& name : *names) {
    const auto pid = parse_integer(name);
    if (!pid) continue;
    auto cgroup = read_process_cgroups(root, *pid);
    if (!cgroup || cgroup->find("kubepods") != std::string::npos) continue;
    auto process = read_host_process(root, *pid);
    if (!process) continue;
    process->cgroup = std::move(*cgroup);
    processes.push_back(std::move(*process));
  }
  return processes;
}

}  // namespace barostat::probes
