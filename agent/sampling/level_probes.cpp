#include "agent/sampling/level_probes.h"

#include <memory>
#include <optional>

#include "probes/filesystem.h"
#include "probes/pids.h"

namespace barostat::sampling {
namespace {

using probes::HostLayout;
using probes::HostPath;

// `Probe` is made from the host's root, and has read_available() and source().
template <class Probe>
LevelProbe kernel_probe(Signal signal, const std::string& host_root) {
  const auto probe = std::make_shared<Probe>(host_root);
  return {.signals = {signal},
          .source = [probe](const HostLayout&) { return probe->source(); },
          .read =
              [probe, signal](const HostLayout&, PerSignal<SignalReading>& readings) {
                readings[signal].level = probe->read_available();
              }};
}

struct Folder {
  HostPath path;
  std::string why_in_doubt;  // it may be the wrong one, and so is not read
};

Folder nodefs_folder(const HostLayout& host) { return {host.nodefs}; }
Folder imagefs_folder(const HostLayout& host) {
  return {host.imagefs, host.imagefs.guessed ? host.runtime_unknown_why : ""};
}
Folder logs_folder(const HostLayout& host) { return {{host.pod_logs_dir}}; }

LevelProbe filesystem_probe(const char* thread, Signal bytes, Signal inodes,
                            Folder (*folder_in)(const HostLayout&)) {
  struct Opened {
    HostPath path;
    std::optional<probes::FilesystemProbe> probe;
  };
  const auto read = [=, opened = std::make_shared<Opened>()](const HostLayout& host,
                                                             PerSignal<SignalReading>& readings) {
    const Folder folder = folder_in(host);
    if (!opened->probe || opened->path != folder.path) {
      opened->path = folder.path;
      opened->probe.emplace(host.root, folder.path);
    }
    const auto unknown = Reading<Level>::unknown(folder.why_in_doubt);
    const probes::FilesystemSample found =
        folder.why_in_doubt.empty()
            ? opened->probe->read()
            : probes::FilesystemSample{unknown, unknown, FilesystemFault::None, folder.path.path};
    readings[bytes] = {found.bytes, {}, found.fault, found.source, found.device};
    readings[inodes] = {found.inodes, {}, found.fault, found.source, found.device};
  };
  return {.signals = {bytes, inodes},
          .thread = thread,
          .source = [=](const HostLayout& host) { return folder_in(host).path.path; },
          .read = read};
}

}  // namespace

std::vector<LevelProbe> make_level_probes(const std::string& host_root) {
  return {
      filesystem_probe("nodefs", Signal::NodefsAvailable, Signal::NodefsInodesFree, nodefs_folder),
      filesystem_probe("imagefs", Signal::ImagefsAvailable, Signal::ImagefsInodesFree,
                       imagefs_folder),
      filesystem_probe("logfs", Signal::LogfsAvailable, Signal::LogfsInodesFree, logs_folder),
      kernel_probe<probes::PidProbe>(Signal::PidAvailable, host_root),
  };
}

}  // namespace barostat::sampling
