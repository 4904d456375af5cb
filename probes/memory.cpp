#include "probes/memory.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "agent/base/clock.h"
#include "probes/features.h"
#include "probes/kernel_file.h"
#include "probes/mount_table.h"
#include "probes/proc_text.h"

namespace barostat::probes {
namespace {

// vmstat is the longest file that a sample reads, so an idle node reads it seldom.
constexpr Duration kCalmVmstatPeriod = 5s;
constexpr Duration kAlertVmstatPeriod = 100ms;
// zoneinfo grows with CPUs times zones, and the kernel holds each zone's lock while it prints it. A
// reading serves this long for each whole portion of text, so a small host's is always fresh.
constexpr Bytes kZoneinfoPortion = kibibytes(32);
constexpr Duration kRestPerZoneinfoPortion = 25ms;
constexpr Duration kZfsCheckPeriod = 10s;

}  // namespace

bool swaps_to_zram(const std::string& root) {
  KernelFile swaps(join_path(root, "proc/swaps"), kibibytes(1));
  const auto text = swaps.read();
  return text && text->find("/zram") != text->npos;
}

Bytes read_free_swap(const std::string& root) {
  KernelFile meminfo(join_path(root, "proc/meminfo"), kibibytes(4));
  const auto text = meminfo.read();
  return text ? parse_meminfo(*text).value_or(Meminfo()).swap_free : Bytes();
}

bool has_guests_meminfo(const std::string& root) {
  const Fd meminfo(open(join_path(root, "proc/meminfo").c_str(), O_PATH | O_CLOEXEC));
  if (!meminfo || is_on_procfs(meminfo)) return false;
  const auto is_over_meminfo = [](const Mount& mount) {
    return mount.type.starts_with("fuse") && mount.mount_point.ends_with("/proc/meminfo");
  };
  return MountTable(join_path(root, "proc/1/mountinfo")).find(is_over_meminfo) ||
         MountTable(join_path(root, "proc/self/mountinfo")).find(is_over_meminfo);
}

struct MemoryProbe::Files {
  explicit Files(const std::string& root)
      : meminfo(join_path(root, "proc/meminfo"), kibibytes(4)),
        arcstats(join_path(root, "proc/spl/kstat/zfs/arcstats"), kibibytes(12)),
        zoneinfo(join_path(root, "proc/zoneinfo"), kibibytes(8)),
        pressure(join_path(root, "proc/pressure/memory"), Bytes(256)),
        vmstat(join_path(root, "proc/vmstat"), kibibytes(8)),
        cgroups(find_cgroup_mounts(root)),
        root_stat(join_path(cgroups.memory_dir, "memory.stat"), kibibytes(4)),
        root_usage(
            join_path(cgroups.memory_dir, is_v2() ? "memory.current" : "memory.usage_in_bytes"),
            Bytes(32)),
        is_guest(has_guests_meminfo(root)) {}

  [[nodiscard]] bool is_v2() const { return cgroups.version == CgroupVersion::V2; }
  Reading<Meminfo> read_meminfo();
  Reading<Bytes> read_zfs_reclaimable();
  Bytes read_per_cpu_free();
  Reading<Bytes> read_root_working_set();
  Result<std::string_view> read_vmstat();

  KernelFile meminfo;
  KernelFile arcstats;
  KernelFile zoneinfo;
  KernelFile pressure;
  KernelFile vmstat;
  CgroupMounts cgroups;
  KernelFile root_stat;
  KernelFile root_usage;
  bool is_guest;
  bool has_zfs = false;
  bool has_had_psi = false;
  std::int64_t pages_reclaimed = 0;
  std::optional<Duration> stalled_when_counted;
  Instant stalled_at;
  Instant vmstat_read_at;
  std::optional<Amount> oom_kills;
  Bytes per_cpu_free;
  Instant zoneinfo_due;
  Instant zfs_check_due;
};

Reading<Meminfo> MemoryProbe::Files::read_meminfo() {
  const auto text = meminfo.read();
  if (!text) return Reading<Meminfo>::unknown(text.error().message);
  if (const auto parsed = parse_meminfo(*text)) return *parsed;
  return Reading<Meminfo>::unknown(meminfo.lacks("MemTotal and MemAvailable"));
}

// On a host with ZFS, MemAvailable alone would be a false alarm: hence unknown, not zero.
Reading<Bytes> MemoryProbe::Files::read_zfs_reclaimable() {
  const auto text = arcstats.read();
  has_zfs = text || (text.error().system_code != ENOENT && text.error().system_code != ENOTDIR);
  if (!has_zfs) return Bytes(0);
  if (!text) return Reading<Bytes>::unknown(text.error().message);
  if (const auto parsed = parse_zfs_reclaimable(*text)) return *parsed;
  return Reading<Bytes>::unknown(arcstats.lacks("size and c_min"));
}

// Since Linux 6.7 these lists take in hundreds of MiB from a process that ends, and give them up
// slowly.
Bytes MemoryProbe::Files::read_per_cpu_free() {
  const Instant now = monotonic_now();
  if (now < zoneinfo_due) return per_cpu_free;
  const auto text = zoneinfo.read();
  if (!text) return Bytes(0);
  per_cpu_free = Bytes(getpagesize()) * parse_per_cpu_free_pages(*text);
  zoneinfo_due = now + kRestPerZoneinfoPortion * (std::ssize(*text) / kZoneinfoPortion.count());
  return per_cpu_free;
}

Reading<Bytes> MemoryProbe::Files::read_root_working_set() {
  using Answer = Reading<Bytes>;
  if (cgroups.memory_dir.empty()) return Answer::unsupported("no memory cgroup controller");
  const auto stat = root_stat.read();
  if (!stat) {
    // Before Linux 5.8 the root of a v2 tree has no memory.stat.
    return stat.error().system_code == ENOENT ? Answer::unsupported(stat.error().message)
                                              : Answer::unknown(stat.error().message);
  }
  const auto inactive =
      parse_keyed_number(*stat, is_v2() ? "inactive_file" : "total_inactive_file");
  if (!inactive) return Answer::unknown(root_stat.lacks("the inactive page cache"));

  Bytes usage;
  if (const auto text = root_usage.read()) {
    const auto number = parse_lone_number(*text);
    if (!number) return Answer::unknown(root_usage.lacks("a number"));
    usage = Bytes(*number);
  } else if (is_v2() && text.error().system_code == ENOENT) {
    const auto anonymous = parse_keyed_number(*stat, "anon");
    const auto file = parse_keyed_number(*stat, "file");
    if (!anonymous || !file) return Answer::unknown(root_stat.lacks("anon and file"));
    usage = Bytes(*anonymous) + Bytes(*file);
  } else {
    return Answer::unknown(text.error().message);
  }
  return std::max(usage - Bytes(*inactive), Bytes(0));
}

Result<std::string_view> MemoryProbe::Files::read_vmstat() {
  vmstat_read_at = monotonic_now();
  auto text = vmstat.read();
  if (const auto kills = text ? parse_keyed_number(*text, "oom_kill") : std::nullopt)
    oom_kills = Amount(*kills);
  return text;
}

MemoryProbe::MemoryProbe(const std::string& root) : files_(std::make_unique<Files>(root)) {}

MemoryProbe::~MemoryProbe() = default;

Reading<Level> MemoryProbe::read_available(Amount near) {
  const auto memory = files_->read_meminfo();
  if (!memory) return Reading<Level>::absent_like(memory);
  if (files_->is_guest) return Level{amount_of(memory->available), amount_of(memory->total)};
  // A host gains ZFS once if ever, and with memory to spare that can be noticed late.
  const Instant now = monotonic_now();
  const bool may_have_zfs = files_->has_zfs || near > Amount() ||
                            !files_->meminfo.is_the_kernels() || now >= files_->zfs_check_due;
  if (may_have_zfs) files_->zfs_check_due = now + kZfsCheckPeriod;
  const auto zfs = may_have_zfs ? files_->read_zfs_reclaimable() : Bytes(0);
  if (!zfs) return Reading<Level>::absent_like(zfs);
  Amount available = amount_of(memory->available + *zfs);
  if (available < near)
    available = std::min(available + amount_of(files_->read_per_cpu_free()), near);
  const Amount total = amount_of(memory->total);
  return Level{std::min(available, total), total};
}

Reading<MemoryStall> MemoryProbe::read_stall() {
  using Answer = Reading<MemoryStall>;
  if (files_->is_guest)
    return Answer::unsupported(
        "the node is a container, and the kernel counts stalls for the whole machine");
  const auto text = files_->pressure.read();
  if (!text) {
    const int code = text.error().system_code;
    const bool never_had_it = !files_->has_had_psi && (code == ENOENT || code == EOPNOTSUPP);
    return never_had_it ? Answer::unsupported("the kernel has no PSI: " + text.error().message)
                        : Answer::unknown(text.error().message);
  }
  files_->has_had_psi = true;
  const auto totals = parse_pressure(*text);
  if (!totals) return Answer::unknown(files_->pressure.lacks("the totals"));

  // Reclaim counts as a stall, kswapd's too. So with none, the longest file need not be read.
  if (files_->vmstat.is_the_kernels() && files_->stalled_when_counted == totals->some) {
    return MemoryStall{totals->some, totals->full, files_->pages_reclaimed};
  }
  if (files_->stalled_when_counted != totals->some) files_->stalled_at = monotonic_now();
  const auto vmstat = files_->read_vmstat();
  const auto reclaimed = vmstat ? parse_pages_reclaimed(*vmstat) : std::nullopt;
  if (reclaimed) files_->pages_reclaimed = *reclaimed;
  files_->stalled_when_counted = reclaimed ? std::optional(totals->some) : std::nullopt;
  return MemoryStall{totals->some, totals->full, files_->pages_reclaimed, reclaimed.has_value()};
}

// The kernel reclaims before it kills, and that shows as a stall.
std::optional<Amount> MemoryProbe::read_oom_kills() {
  const Instant now = monotonic_now();
  const bool is_calm = files_->has_had_psi && now - files_->stalled_at > kCalmVmstatPeriod;
  if (now - files_->vmstat_read_at >= (is_calm ? kCalmVmstatPeriod : kAlertVmstatPeriod))
    (void)files_->read_vmstat();
  return files_->oom_kills;
}

Reading<Bytes> MemoryProbe::read_kubelet_available() {
  auto working_set = files_->read_root_working_set();
  if (!working_set) return working_set;
  const auto memory = files_->read_meminfo();
  if (!memory) return Reading<Bytes>::absent_like(memory);
  return std::max(memory->total - *working_set, Bytes(0));
}

std::string MemoryProbe::source() const {
  const std::string& path = files_->meminfo.path();
  return files_->has_zfs ? path + " and " + files_->arcstats.path() : path;
}

Fd MemoryProbe::open_stall_trigger() const {
  Fd trigger(open(files_->pressure.path().c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC));
  if (!trigger || !is_on_procfs(trigger)) return {};
  // Stall and window in microseconds. Without CAP_SYS_RESOURCE the window must be a multiple of 2
  // s.
  for (const std::string_view request : {"some 50000 500000", "some 100000 2000000"}) {
    // The kernel overwrites the last byte, so the closing NUL goes too.
    if (write(trigger.get(), request.data(), request.size() + 1) > 0) return trigger;
  }
  return {};
}

}  // namespace barostat::probes
