#pragma once

#include <algorithm>
#include <filesystem>
#include <string>

#include "agent/base/text.h"
#include "probes/cni.h"
#include "tests/support/config_fixture.h"

namespace barostat::config {

// A host to install a distribution on, and what discovery makes of it.
class DiscoveryTest : public testing::ConfigTest {
 protected:
  void add_process(const std::string& pid, const std::string& comm, std::string command) const {
    std::replace(command.begin(), command.end(), ' ', '\0');
    host.write("proc/" + pid + "/comm", comm + "\n");
    host.write("proc/" + pid + "/cmdline", command + '\0');
  }

  void add_link(const std::string& name, const std::string& target) const {
    const std::filesystem::path link = host.path(name);
    std::filesystem::create_directories(link.parent_path());
    std::filesystem::create_symlink(target, link);
  }

  // A working network of one plugin.
  void add_cni(const std::string& plugin, const std::string& conf_dir,
               const std::string& bin_dir) const {
    host.write(
        conf_dir + "/10-" + plugin + ".conflist",
        R"({"cniVersion": "1.0.0", "name": "pods", "plugins": [{"type": ")" + plugin + "\"}]}");
    host.write(bin_dir + "/" + plugin, "", 0755);
  }

  // As Debian's package has it.
  void add_system_containerd() const {
    host.write("lib/systemd/system/containerd.service",
               "[Service]\nExecStartPre=-/sbin/modprobe overlay\nExecStart=/usr/bin/containerd\n");
    host.write("etc/containerd/config.toml", R"(version = 2
[plugins."io.containerd.grpc.v1.cri".cni]
  bin_dir = "/usr/lib/cni"
  conf_dir = "/etc/cni/net.d"
)");
  }

  // The imagefs and CNI folders. "?" marks a guess.
  [[nodiscard]] std::string runtime_folders() const {
    const Settings settings = load();
    EXPECT_EQ(join(settings.notes, "; "), "");
    EXPECT_EQ(join(settings.warnings, "; "), "");
    std::string text = shown(settings.host.imagefs) + " " + shown(settings.host.cni_conf_dir);
    for (const auto& folder : settings.host.cni_bin_dirs) text += " " + shown(folder);
    return text;
  }

  // The distribution, first credential and nodefs, and then those.
  [[nodiscard]] std::string layout() const {
    const Settings settings = load();
    return join(
        {settings.distribution, credential(), shown(settings.host.nodefs), runtime_folders()}, " ");
  }

  [[nodiscard]] std::string credential() const {
    return shown({load().kubeconfig_candidates.front(), false});
  }

  // "ready", "unknown", or the probe's reason.
  [[nodiscard]] std::string network() const {
    const auto sample = probes::read_cni(load().host);
    if (!sample) return "unknown";
    return sample->ready ? "ready" : sample->reason;
  }

 private:
  [[nodiscard]] std::string shown(const probes::HostPath& folder) const {
    EXPECT_TRUE(folder.path.starts_with(host.path())) << folder.path;
    return folder.path.substr(host.path().size()) + (folder.guessed ? "?" : "");
  }
};

}  // namespace barostat::config
