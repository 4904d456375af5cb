// What the host writes: /proc and cgroup files, mountinfo and CNI configs.
#include <fmt/core.h>

#include <algorithm>

#include "agent/base/text.h"
#include "probes/cni_config.h"
#include "probes/mountinfo.h"
#include "probes/pod_counters.h"
#include "probes/proc_text.h"
#include "tests/fuzz/targets.h"

namespace barostat::fuzz {
namespace {

// If a number at the very end had been read, one more digit would change it.
template <class Parse>
void require_no_cut_number(Parse parse, std::string_view input) {
  const auto value = parse(input);
  const auto longer = parse(std::string(input) + "7");
  require(!value || !longer || *value == *longer, "a number that is cut short is not read");
}

std::string with_octal_escapes(std::string_view path) {
  std::string escaped;
  for (const char letter : path) {
    const bool special = std::string_view(" \t\n\\,").find(letter) != std::string_view::npos;
    escaped += special ? fmt::format("\\{:03o}", int{letter}) : std::string(1, letter);
  }
  return escaped;
}

}  // namespace

void check_proc_files(std::string_view input) {
  using namespace probes;
  require_no_cut_number(parse_meminfo, input);
  require_no_cut_number(parse_pressure, input);
  require_no_cut_number(parse_zfs_reclaimable, input);
  require_no_cut_number(parse_pid_list, input);
  require(parse_per_cpu_free_pages(input) >= 0, "no count of pages is negative");
  for (const auto parse :
       {parse_lone_number, parse_limit_hits, parse_pages_reclaimed, parse_thread_count}) {
    require_no_cut_number(parse, input);
    require(parse(input).value_or(0) >= 0, "no count is negative");
  }
  if (const auto memory = parse_meminfo(input)) {
    require(memory->total > Bytes(0) && memory->available >= Bytes(0) &&
                memory->available <= memory->total,
            "available memory lies between none and all");
  }
  const PressureTotals stall = parse_pressure(input).value_or(PressureTotals{});
  require(stall.some >= 0s && stall.full >= 0s, "no stall is negative");
  const PodMemory pod = parse_pod_memory(input, gibibytes(1)).value_or(PodMemory{});
  require(std::min({pod.held, pod.shared, pod.kernel, pod.working_set}) >= Bytes(0) &&
              pod.working_set <= gibibytes(1),
          "a pod's use is not negative, and its working set is within its usage");
}

void check_mountinfo(std::string_view input) {
  if (const auto mount = probes::parse_mount(input)) {
    require(mount->mount_point.starts_with('/') && covers(*mount, mount->mount_point + "/below"),
            "a mount covers what lies below it");
    require(mount->upper_dir.empty() || mount->type == "overlay", "only an overlay has a layer");
  }
  const std::string path = "/" + std::string(input);
  const auto named = probes::parse_mount(fmt::format(
      "9 1 0:5 {0} {0} rw shared:1 - overlay {0} rw,upperdir={0}", with_octal_escapes(path)));
  require(named == probes::Mount{9, "0:5", path, path, "overlay", false, false, path, path},
          "any path reads back, and none makes a mount read-only");
}

void check_cni_config(std::string_view input) {
  for (const std::string_view name : {"10.conf", "10.conflist"}) {
    const auto network = probes::parse_cni_config(input, name);
    const auto spaced = probes::parse_cni_config(std::string(input) + "\r\n", name);
    require(!network == !spaced, "a closing newline changes nothing");
    if (!network) {
      require(network.error().message.starts_with(name), "an error names the file");
      continue;
    }
    require(name == "10.conflist" || network->plugins.size() == 1, "a .conf has one plugin");
    for (const auto& plugin : network->plugins) {
      require(!plugin.type.empty(), "each plugin has a type");
      require(plugin.subnet_file.empty() == (plugin.type != "flannel"),
              "only flannel has a subnet file");
    }
  }
}

}  // namespace barostat::fuzz
