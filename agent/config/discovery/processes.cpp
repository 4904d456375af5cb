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
  if (name.empty() && !path_exists(join_path(folder, "comm"))) {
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

// Empty for a process that is no part of the node.
std::string process_key(const std::string& program, const CommandLine& command) {
  if (program == "containerd") {
    if (command.mentions("/docker/containerd/")) return "";
    return containerd_at(command.value("--address", command.value("-a")));
  }
  const bool has_roles = program == "k3s" || program == "rke2" || program == "k0s";
  return has_roles && node_role(command).empty() ? "" : program;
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
        !belongs_to_host(folder)) {
      continue;
    }
    CommandLine command{process_arguments(folder), join_path(folder, "cmdline")};
    if (command.words.empty()) continue;  // a zombie
    if (const std::string key = process_key(program, command); !key.empty()) {
      processes.emplace(key, std::move(command));
    }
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

std::string node_role(const CommandLine& command) {
  // k3s and RKE2 overwrite their arguments with the one word "PROGRAM ROLE".
  const std::string text = join(command.words, " ");
  const auto words = split_words(text);
  for (std::size_t i = 1; i < words.size(); ++i) {
    for (const char* role : {"server", "agent", "controller", "worker"}) {
      if (words[i] == role) return role;
    }
    if (!words[i].starts_with('-') && !words[i - 1].starts_with('-')) break;
  }
  return "";
}

std::string socket_path(std::string_view endpoint) {
  const auto name_at = endpoint.find_first_not_of('/', endpoint.find('/'));
  if (name_at == std::string_view::npos) return "";
  std::string_view path = endpoint.substr(name_at - 1);
  if (path.starts_with("/var/run/")) path.remove_prefix(std::string_view("/var").size());
  return std::string(path);
}

std::string containerd_at(std::string_view endpoint) {
  const std::string socket = socket_path(endpoint);
  const bool usual = socket.empty() || socket == "/run/containerd/containerd.sock";
  return usual ? "containerd" : "containerd at " + socket;
}

}  // namespace barostat::config
