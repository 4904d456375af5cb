#include "probes/pod_counters.h"

#include <algorithm>

#include "probes/proc_text.h"

namespace barostat::probes {

std::optional<PodMemory> parse_pod_memory(std::string_view stat, Bytes usage, Bytes swap) {
  if (!stat.ends_with('\n')) return std::nullopt;
  // Which keys there are depends on the kernel's version and build.
  const auto counter = [&](std::string_view key) {
    return Bytes(parse_keyed_number(stat, key).value_or(0));
  };
  const auto working_set = [&](std::string_view inactive_key) {
    return std::max(usage - counter(inactive_key), Bytes(0));
  };

  // By the kernel's lists. `anon` leaves out a file that is locked in memory, and still has the
  // pages that MADV_FREE has given back. A partial copy of the file may lack the lists.
  const auto held = [&](const std::string& prefix, std::int64_t anonymous) {
    const auto active = parse_keyed_number(stat, prefix + "active_anon");
    const auto inactive = parse_keyed_number(stat, prefix + "inactive_anon");
    const Bytes swappable = active && inactive ? Bytes(*active) + Bytes(*inactive)
                                               : Bytes(anonymous) + counter(prefix + "shmem");
    return swappable + counter(prefix + "unevictable");
  };

  if (const auto anonymous = parse_keyed_number(stat, "total_rss")) {
    // v1 gives kernel memory only as one sum with the dentry and inode caches, so none is counted.
    return PodMemory{.held = held("total_", *anonymous),
                     .shared = counter("total_shmem"),
                     .working_set = working_set("total_inactive_file"),
                     .swapped = counter("total_swap"),
                     .locked = counter("total_unevictable")};
  }
  const auto anonymous = parse_keyed_number(stat, "anon");
  if (!anonymous) return std::nullopt;
  Bytes kernel = counter("slab_unreclaimable") + counter("kernel_stack") + counter("pagetables") +
                 counter("percpu");
  // Since Linux 5.18 there is a total, which also has what no key names, such as pipe buffers.
  if (const auto caches = parse_keyed_number(stat, "slab_reclaimable")) {
    kernel = std::max(kernel, counter("kernel") - Bytes(*caches));
  }
  return PodMemory{.held = held("", *anonymous),
                   .shared = counter("shmem"),
                   .kernel = kernel + counter("sock"),
                   .working_set = working_set("inactive_file"),
                   .swapped = std::max(swap - counter("swapcached"), Bytes(0)),
                   .locked = counter("unevictable")};
}

}  // namespace barostat::probes
