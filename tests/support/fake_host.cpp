#include "tests/support/fake_host.h"

#include <fmt/core.h>

#include "agent/base/files.h"

namespace barostat::testing {

FakeHost::FakeHost() {
  set_memory_available(gibibytes(6));
  set_threads(500);
  set_cni_plugin_present(true);
  write("proc/pressure/memory",
        "some avg10=0.00 avg60=0.00 avg300=0.00 total=0\n"
        "full avg10=0.00 avg60=0.00 avg300=0.00 total=0\n");
  write("proc/vmstat", "pgsteal_kswapd 0\npgsteal_direct 0\npgscan_kswapd 0\npgscan_direct 0\n");
  write("proc/sys/kernel/pid_max", "32768\n");
  write("proc/sys/kernel/threads-max", "63000\n");
  write("sys/fs/cgroup/cgroup.controllers", "cpu io memory pids\n");
  write("sys/fs/cgroup/memory.stat", "anon 1073741824\nfile 1073741824\ninactive_file 536870912\n");
  write("etc/cni/net.d/10-test.conflist",
        R"({"cniVersion": "1.0.0", "name": "test",
            "plugins": [{"type": "bridge", "ipam": {"type": "host-local"}}]})");
  write("opt/cni/bin/host-local", "#!/bin/sh\n", 0755);
  make_folders(path("var/lib/kubelet")).or_throw();
  make_folders(path("var/lib/containerd")).or_throw();
}

void FakeHost::set_memory_available(Bytes available) const {
  write("proc/meminfo", fmt::format("MemTotal:        8388608 kB\n"
                                    "MemFree:         {0} kB\n"
                                    "MemAvailable:    {0} kB\n"
                                    "Buffers:               0 kB\n"
                                    "Cached:                0 kB\n",
                                    available.count() / 1024));
}

void FakeHost::set_threads(int threads) const {
  write("proc/loadavg", fmt::format("0.10 0.20 0.30 1/{} 4242\n", threads));
}

void FakeHost::set_cni_plugin_present(bool present) const {
  if (present) {
    write("opt/cni/bin/bridge", "#!/bin/sh\n", 0755);
  } else {
    remove("opt/cni/bin/bridge");
  }
}

void FakeHost::lease_addresses(int count) const {
  for (int lease = 0; lease < count; ++lease) {
    write(fmt::format("var/lib/cni/networks/test/10.1.0.{}", 2 + lease), "");
  }
  write("etc/cni/net.d/10-test.conflist",
        R"({"cniVersion": "1.0.0", "name": "test", "plugins": [{"type": "bridge", "ipam":
            {"type": "host-local", "subnet": "10.1.0.0/24", "rangeEnd": "10.1.0.11"}}]})");
}

}  // namespace barostat::testing
