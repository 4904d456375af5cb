#include "probes/pod_usage.h"

#include <cerrno>

#include "probes/cgroup_tree.h"
#include "probes/kernel_file.h"
#include "probes/pod_counters.h"
#include "probes/proc_text.h"

namespace barostat::probes {
namespace {

Result<std::int64_t> read_cgroup_counter(const std::string& dir, std::string_view name,
                                         KeptFiles* kept = nullptr) {
  KernelFile file(join_path(dir, name), Bytes(32));
  const auto text = file.read_once(kept);
  if (!text) return text.error();
  if (const auto number = parse_lone_number(*text)) return *number;
  return Error{file.lacks("a number")};
}

Result<std::int64_t> count_tree_members(const std::string& dir, std::string_view file) {
  const auto members = read_tree_members(dir, file);
  if (!members) return members.error();
  return static_cast<std::int64_t>(members->size());
}

bool file_is_absent(const Result<std::int64_t>& count) {
  return !count && count.error().system_code == ENOENT;
}

}  // namespace

Reading<PodMemory> read_pod_memory(const PodCgroup& cgroup, bool with_swap, bool with_working_set,
                                   KeptFiles* kept) {
  using Answer = Reading<PodMemory>;
  if (cgroup.memory_dir.empty()) return Answer::unsupported("no memory cgroup controller");
  auto usage = with_working_set ? read_cgroup_counter(cgroup.memory_dir, "memory.current") : 0;
  if (file_is_absent(usage) && cgroup.unified_dir.empty()) {
    usage = read_cgroup_counter(cgroup.memory_dir, "memory.usage_in_bytes");
  }
  if (!usage) return Answer::unknown(usage.error().message);
  KernelFile stat(join_path(cgroup.memory_dir, "memory.stat"), kibibytes(4));
  const auto text = stat.read_once(kept);
  if (!text) return Answer::unknown(text.error().message);
  const auto swap = with_swap ? read_cgroup_counter(cgroup.memory_dir, "memory.swap.current") : 0;
  auto memory = parse_pod_memory(*text, Bytes(*usage), Bytes(swap ? *swap : 0));
  if (!memory) return Answer::unknown(stat.lacks("the anonymous memory"));
  if (!with_swap) memory->swapped = Bytes(0);
  return *memory;
}

Reading<Amount> read_pod_threads(const PodCgroup& cgroup, KeptFiles* kept) {
  using Answer = Reading<Amount>;
  const std::string& dir = process_dir_of(cgroup);
  if (dir.empty()) return Answer::unsupported("no cgroup lists the pod's processes");
  // pids.current also counts zombies, which hold a PID and are in no list.
  auto threads = read_cgroup_counter(dir, "pids.current", kept);
  if (file_is_absent(threads)) {
    threads = count_tree_members(dir, cgroup.unified_dir.empty() ? "tasks" : "cgroup.threads");
  }
  if (!threads) return Answer::unknown(threads.error().message);
  return Amount(*threads);
}

Reading<PodPids> read_pod_pids(const PodCgroup& cgroup) {
  using Answer = Reading<PodPids>;
  const auto threads = read_pod_threads(cgroup);
  if (!threads) return Answer::absent_like(threads);
  const std::string& dir = process_dir_of(cgroup);
  auto processes = count_tree_members(dir, "cgroup.procs");
  // A partial copy of a tree may have only the counter; a cgroup that has just gone has nothing.
  if (file_is_absent(processes) && is_folder(dir)) processes = threads->count();
  if (!processes) return Answer::unknown(processes.error().message);
  return PodPids{*threads, Amount(*processes)};
}

}  // namespace barostat::probes
