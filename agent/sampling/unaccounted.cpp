#include "agent/sampling/unaccounted.h"

#include <fmt/core.h>

#include <algorithm>

#include "agent/base/text.h"
#include "agent/policy/eviction/cause.h"
#include "probes/disk/fullest_folder.h"
#include "probes/host_processes.h"

namespace barostat::sampling {
namespace {

std::string describe_largest_process(const std::string& root, const Cgroups& measured,
                                     Resource resource, Amount least) {
  const auto size = [&](const probes::HostProcess& process) {
    return resource == Resource::Pids ? process.threads : amount_of(process.memory);
  };
  auto processes = probes::list_host_processes(root);
  std::erase_if(processes, [&](const probes::HostProcess& process) {
    return size(process) < least || std::ranges::any_of(measured, [&](const auto& entry) {
             return process.cgroup.find(entry.first.name) != std::string::npos;
           });
  });
  const auto largest = std::ranges::max_element(processes, {}, size);
  if (largest == processes.end()) return "";
  return fmt::format("the largest process outside pods is {} (PID {}) with {}{}",
                     in_quotes(largest->name), largest->pid,
                     format_amount(resource, size(*largest)),
                     resource == Resource::Pids ? " threads" : "");
}

std::string describe_fullest_tmpfs(const probes::HostLayout& host, Amount least) {
  const probes::FullFolder folder = probes::find_fullest_memory_folder(host);
  if (amount_of(folder.use.bytes) < least) return "";
  return fmt::format("the files in {} take {} of memory", printable(folder.path),
                     format_bytes(folder.use.bytes));
}

}  // namespace

std::vector<std::string> describe_unaccounted_holders(const probes::HostLayout& host,
                                                      const Cgroups& measured, Resource resource,
                                                      Amount threshold) {
  std::vector<std::string> notes{
      describe_largest_process(host.root, measured, resource, threshold)};
  if (resource == Resource::Memory) {
    notes.push_back(describe_fullest_tmpfs(host, policy::least_cause_at(resource, threshold)));
  }
  std::erase(notes, "");
  return notes;
}

}  // namespace barostat::sampling
