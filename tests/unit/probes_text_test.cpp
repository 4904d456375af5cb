#include <fmt/core.h>
#include <gtest/gtest.h>

#include <random>

#include "agent/base/files.h"
#include "probes/cgroup_tree.h"
#include "probes/mountinfo.h"
#include "probes/pod_counters.h"
#include "probes/proc_text.h"
#include "tests/support/temp_dir.h"

namespace barostat::probes {
namespace {

// Whole, it gives `expected`. Cut at any byte, it gives that or nothing.
template <class Parse, class Value>
void expect_right_or_nothing(Parse parse, std::string_view text, const Value& expected) {
  ASSERT_TRUE(parse(text) == expected) << text;
  for (std::size_t size = 0; size < text.size(); ++size) {
    const auto parsed = parse(text.substr(0, size));
    ASSERT_TRUE(!parsed || *parsed == expected) << text.substr(0, size);
  }
}

TEST(ProcText, RandomFilesReadBackAndNoCutReadsAsAnotherValue) {
  std::mt19937_64 random(7);
  const auto number = [&] { return static_cast<std::int64_t>(random() >> (12 + random() % 52)); };
  for (int round = 0; round < 100 && !HasFailure(); ++round) {
    const std::int64_t a = number();
    const std::int64_t b = number();
    const std::int64_t other = number();
    expect_right_or_nothing(
        parse_meminfo,
        fmt::format("MemTotal: {:>14} kB\nMemFree: {} kB\nMemAvailable: {:>10} kB\n", a + b + 1,
                    other, a),
        Meminfo{kibibytes(a + b + 1), kibibytes(a)});
    expect_right_or_nothing(parse_pressure,
                            fmt::format("some avg10=1.00 avg60=0.00 avg300=0.00 total={}\n"
                                        "full avg10=0.50 avg60=0.00 avg300=0.00 total={}\n",
                                        a, b),
                            PressureTotals{Duration(a), Duration(b)});
    expect_right_or_nothing(parse_pages_reclaimed,
                            fmt::format("pgpgin 1\npgdemote_kswapd 0\npgsteal_kswapd {}\n"
                                        "pgsteal_direct {}\npgsteal_file {}\n",
                                        a, b, other),
                            a + b);
    expect_right_or_nothing(
        parse_zfs_reclaimable,
        fmt::format("name type data\nc_min   4    {}\nhdr_size 4 {}\nsize  4    {}\n", a, other,
                    a + b),
        Bytes(b));
    expect_right_or_nothing(parse_thread_count, fmt::format("0.1 0.2 0.3 {}/{} {}\n", b, a, other),
                            a);
    expect_right_or_nothing(parse_lone_number, fmt::format("{}\n", a), a);
  }
}

TEST(ProcText, MalformedTextGivesNothing) {
  for (const char* text :
       {"MemTotal: 0 kB\nMemAvailable: 0 kB\n", "MemTotal: 9 kB\nMemFree: 1 kB\n",
        "MemTotal: 9 kB\nMemAvailable: -1 kB\n", "MemTotal: 9 kB\nMemAvailable: kB\n",
        "MemTotal: 9 kB\nNotMemAvailable: 1 kB\n",
        "MemTotal: 9 kB\nMemAvailable: 99999999999999999999 kB\n"}) {
    EXPECT_FALSE(parse_meminfo(text)) << text;
  }
  for (const char* text : {"12\n3", "12\n-1\n", "x\n", "4294967297\n"}) {
    EXPECT_FALSE(parse_pid_list(text)) << text;
  }
  EXPECT_FALSE(parse_lone_number("max\n"));
  EXPECT_FALSE(parse_keyed_number("inactive_anon 5\nanon_thp 6\n", "anon"));
}

TEST(ProcText, ReclaimAtACgroupsLimitIsLeftOutWhereTheKernelMixesItIn) {
  std::string vmstat =
      read_file(testing::source_path("tests/fixtures/hybrid-host/proc/vmstat"), mebibytes(1))
          .or_throw();
  const auto set = [&](const std::string& key, int value) {
    const std::string line = "\n" + key + " 0\n";
    vmstat.replace(vmstat.find(line), line.size(), fmt::format("\n{} {}\n", key, value));
  };
  set("pgsteal_direct", 900000);
  EXPECT_EQ(parse_pages_reclaimed(vmstat), 0);
  set("pgsteal_kswapd", 1000);
  set("allocstall_normal", 2);
  expect_right_or_nothing(parse_pages_reclaimed, vmstat, 1064);
}

TEST(PodCounters, KernelMemoryIsWhatCannotBeReclaimed) {
  const std::string old_kernel =
      "anon 100\nkernel_stack 1\npagetables 2\npercpu 4\nsock 8\n"
      "slab_reclaimable 500\nslab_unreclaimable 16\n";
  const auto kernel_of = [](const std::string& stat) {
    return parse_pod_memory(stat, Bytes(0)).value_or(PodMemory{}).kernel.count();
  };
  EXPECT_EQ(kernel_of(old_kernel), 31);
  EXPECT_EQ(kernel_of(old_kernel + "kernel 600\n"), 108);
  EXPECT_FALSE(parse_pod_memory("anon 100\nshmem 12", Bytes(0)));
  EXPECT_FALSE(parse_pod_memory("cache 0\nrss 0\n", Bytes(0)));  // v1, cut before the totals
}

TEST(PodCgroupName, GivesTheUidUnderEitherDriver) {
  EXPECT_EQ(pod_uid_of_cgroup("pod12-ab"), "12-ab");
  EXPECT_EQ(pod_uid_of_cgroup("kubepods-pod12_ab.slice"), "12-ab");
  EXPECT_EQ(pod_uid_of_cgroup("my-pods-kubepods-burstable-pod12_ab.slice"), "12-ab");
  for (const char* name : {"", "pod", "kubepods", "kubepods.slice", "kubepods-burstable.slice",
                           "kubepods-pod.slice", "podman.slice", "user-pod1.slice"}) {
    EXPECT_FALSE(pod_uid_of_cgroup(name)) << name;
  }
}

TEST(Mountinfo, TellsAReadOnlyViewFromAReadOnlyFilesystem) {
  const struct {
    const char* options;
    bool view, filesystem;
  } cases[] = {{"rw,relatime - ext4 /dev/vda rw,errors=remount-ro", false, false},
               {"ro,relatime shared:1 master:2 - ext4 /dev/vda rw", true, false},
               {"rw - xfs /dev/vda ro,attr2", false, true},
               {"rw - ext4 /dev/vda rw,emergency_ro", false, true},
               {"rw - tmpfs  rw,rootcontext=x", false, false}};
  for (const auto& [options, view, filesystem] : cases) {
    const Mount mount = parse_mount(std::string("32 2 254:0 / /var ") + options).value_or(Mount{});
    EXPECT_EQ(mount.device, "254:0") << options;
    EXPECT_EQ(mount.mount_read_only, view) << options;
    EXPECT_EQ(mount.filesystem_read_only, filesystem) << options;
    EXPECT_TRUE(covers(mount, "/var") && covers(mount, "/var/lib") && !covers(mount, "/various"));
  }
  EXPECT_FALSE(parse_mount("32 2 254:0 / /var rw - ext4 /dev/vda"));
}

TEST(Mountinfo, AnyPathReadsBackThroughTheKernelsEscapes) {
  std::mt19937 random(11);
  for (int round = 0; round < 500; ++round) {
    std::string path = "/";
    std::string escaped = path;
    for (auto left = random() % 12; left > 0; --left) {
      const char letter = " \t\n\\,-=/a047"[random() % 12];
      path += letter;
      const bool special = std::string_view(" \t\n\\,").find(letter) != std::string_view::npos;
      escaped += special ? fmt::format("\\{:03o}", int{letter}) : std::string(1, letter);
    }
    const Mount expected{9, "0:5", "/", path, "overlay", false, false, path, "overlay"};
    ASSERT_TRUE(parse_mount(fmt::format(
                    "9 1 0:5 / {0} rw - overlay overlay rw,upperdir={0},workdir=/w", escaped)) ==
                expected)
        << escaped;
  }
}

}  // namespace
}  // namespace barostat::probes
