#include "agent/config/discovery/processes.h"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "agent/base/files.h"
#include "agent/base/text.h"

namespace barostat::config {
namespace {

constexpr std::array<std::string_view, 7> kNodePrograms{"kubelet", "kubelite",   "k3s", "rke2",
                                                        "k0s",     "containerd", "crio"};

// Empty if the process has gone.
std::string process_file(const std::string& folder, std::string_view name) {
  auto text = read_file(join_path(folder, name), kibibytes(256));
  return text ? std::move(*text) : "";
}

std::vector<std::string> process_arguments(const std::string& folder) {
  const std::string text = process_file(folder, "cmdline");
  std::vector<std::string> words;
  for (const auto word : split(text, '\0')) {
    if (!word.empty()) words.emplace_back(word);
  }
  return words;
}

// Reading cmdline waits on the process's memory, so it can hang with the process; comm cannot.
std::string program_name(const std::string& folder) {
  std::string name(trim(process_file(folder, "comm")));
  if (!path_exists(join_path(folder, "comm"))) {
    const auto words = process_arguments(folder);  // a captured tree may hold only this
    if (!words.empty()) name = words.front().substr(words.front().rfind('/') + 1);
  }
  return name == "k3s-server" || name == "k3s-agent" ? "k3s" : name;
}

// Anyone can name a process "kubelet", and its flags choose the credential that we load.
bool belongs_to_host(const std::string& folder) {
  const std::string status = process_file(folder, "status");
  for (const auto line : split(status, '\n')) {
    const auto fields = split_words(line);
    if (fields.size() < 2) continue;
    if (fields[0] == "NSpid:" && fields.size() > 2) return false;
    if (fields[0] == "Uid:" && fields[1] != "0" && fields[1] != std::to_string(geteuid())) {
      return false;
    }
  }
  return process_file(folder, "cgroup").find("kubepods") == std::string::npos;
}

}  // namespace

NodeProcesses find_node_processes(const HostFiles& files) {
  NodeProcesses processes;
  const auto names = list_folder(files.locate("/proc"));
  if (!names) return processes;
  files.note_looked_at(files.locate("/proc/[0-9]*"));
  for (const auto& pid : *names) {
    if (!parse_integer(pid)) continue;
    const std::string folder = files.locate("/proc/" + pid);
    const std::string program = program_name(folder);
    if (std::find(kNodePrograms.begin(), kNodePrograms.end(), program) == kNodePrograms.end() ||
        processes.contains(program) || !belongs_to_host(folder)) {
      continue;
    }
    CommandLine command{process_arguments(folder), join_path(folder, "cmdline")};
    if (command.words.empty()) continue;  // a zombie
    if (program == "containerd" && command.mentions("/docker/containerd/")) continue;
    processes.emplace(program, std::move(command));
  }
  return processes;
}

bool includes_kubelet(const NodeProcesses& processes) {
  return processes.contains("kubelet") || processes.contains("kubelite") ||
         processes.contains("k3s");
}

std::set<std::string> process_folders(const NodeProcesses& processes) {
  std::set<std::string> folders;
  for (const auto& entry : processes) folders.insert(parent_folder(entry.second.source));
  return folders;
}

}  // namespace barostat::config
