#include "agent/sampling/disk_usage.h"

#include "agent/base/text.h"

namespace barostat::sampling {
namespace {

using policy::Kind;

// For `top` on a disk that has no threshold.
constexpr probes::DiskUse kCoarsestStep{mebibytes(12), Amount(10'000)};

probes::Filesystem filesystem_of(Signal signal) {
  const bool nodefs = signal == Signal::NodefsAvailable || signal == Signal::NodefsInodesFree;
  return nodefs ? probes::kNodefs : probes::kImagefs;
}

Amount amount_in(const probes::DiskUse& use, Signal signal) {
  return resource_of(signal) == Resource::Disk ? amount_of(use.bytes) : use.inodes;
}

void set_amount_in(probes::DiskUse& use, Signal signal, Amount amount) {
  if (resource_of(signal) == Resource::Disk) {
    use.bytes = Bytes(amount.count());
  } else {
    use.inodes = amount;
  }
}

policy::Use files_use(const probes::TreeUse& tree, Signal signal) {
  const Amount reclaimable = amount_in(tree.use, signal);
  return {.reclaimable = reclaimable,
          .by_kubelet = reclaimable,
          .outlives_kill = reclaimable,
          .partial = tree.partial};
}

}  // namespace

policy::Usage disk_usage_for(const probes::DiskSurvey& survey, Signal signal) {
  using UseReading = Reading<policy::Use>;
  const probes::FilesystemUse& filesystem = survey.filesystems.at(filesystem_of(signal));
  policy::Usage usage{{policy::ConsumerId(), files_use({filesystem.rest}, signal)}};
  for (const auto& [uid, tree] : filesystem.pods) {
    usage[{Kind::Pod, uid}] = tree ? files_use(*tree, signal) : UseReading::absent_like(tree);
  }
  for (const auto& [process, use] : filesystem.deleted) {
    usage[{Kind::DeletedFiles, printable(process)}] = files_use({use}, signal);
  }
  for (const probes::FolderUse& folder : filesystem.folders) {
    UseReading& reading = usage[{folder.is_image_store ? Kind::Images : Kind::Folder, folder.path}];
    if (!folder.tree) {
      reading = UseReading::absent_like(folder.tree);
      continue;
    }
    policy::Use use = files_use(*folder.tree, signal);
    for (const auto& [party, share] : folder.shares) use.shares[party] = amount_in(share, signal);
    use.writer = folder.writer;
    reading = std::move(use);
  }
  return usage;
}

probes::SurveyMemory recall_folders(const policy::Histories& histories) {
  probes::SurveyMemory memory;
  std::map<std::string, probes::Filesystem> homes;
  const auto set = [](std::optional<probes::DiskUse>& use, Signal signal, Amount amount) {
    set_amount_in(use ? *use : use.emplace(), signal, amount);
  };
  for (const Signal signal : kDiskSignals) {
    for (const auto& [consumer, track] : histories[signal].tracks) {
      if (track.spans.empty() || track.seen_at != histories[signal].measured_at) continue;
      if (consumer.kind == Kind::Rest)
        set(memory.rests.at(filesystem_of(signal)), signal, track.use);
      if (!consumer.is_folder() || consumer.kind == Kind::DeletedFiles) continue;
      const std::string& path = consumer.name;
      homes.emplace(path, filesystem_of(signal));
      probes::Ledger& ledger = memory.folders[path].ledger;
      set(ledger.use, signal, track.use);
      for (const auto& [party, share] : histories[signal].writers.at(consumer).shares)
        set_amount_in(ledger.shares[party], signal, share);
    }
  }
  for (auto& [path, record] : memory.folders) record.rest_then = memory.rests.at(homes.at(path));
  return memory;
}

probes::DiskUse survey_step(const policy::Pressure& pressure) {
  probes::DiskUse step = kCoarsestStep;
  for (const Signal signal : kDiskSignals) {
    const Amount threshold = policy::guard_threshold(pressure.signals[signal]);
    if (threshold == Amount()) continue;
    set_amount_in(step, signal, std::min(amount_in(step, signal), policy::noise_at(threshold)));
  }
  return step;
}

}  // namespace barostat::sampling
