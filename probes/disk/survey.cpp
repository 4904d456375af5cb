#include "probes/disk/survey.h"

#include <sys/statvfs.h>

#include <algorithm>
#include <cerrno>

#include "agent/base/clock.h"
#include "agent/base/files.h"
#include "probes/disk/sites.h"
#include "probes/host_processes.h"

namespace barostat::probes {
namespace {

// A host's folder rests for this many times as long as its walk took.
constexpr int kFolderRestPerWalk = 100;
constexpr int kHurriedFolderRestPerWalk = 10;
// In a hurry, the host's folders may keep the pods' figures waiting for this long.
constexpr Duration kHurriedFolderTime = 5s;
// A volume that takes longer is walked like a host's folder, so that it holds up no other verdict.
constexpr Duration kQuickWalk = 1s;
// Anything smaller stays in the rest, and so needs no history.
constexpr DiskUse kTooSmallToName{kibibytes(256), Amount(64)};

// Measures one filesystem.
class Surveyor {
 public:
  Surveyor(const HostLayout& host, const Sites& sites, Filesystem which, SurveyPace pace,
           SurveyMemory& memory, WalkProgress& progress)
      : host_(host),
        sites_(sites),
        watched_(sites.watched.at(which)),
        pace_(pace),
        records_(memory.folders),
        rest_(memory.rests.at(which)),
        unreached_(memory.unreached.at(which)),
        progress_(progress) {
    for (const auto& [path, folder] : sites.folders) {
      if (folder.site.filesystem == watched_.filesystem) folders_.push_back(path);
    }
  }

  void measure_pods_and_quick_volumes() {
    note_filesystem_use();
    for (const auto& [uid, trees] : sites_.pods) use_.pods[uid] = measure_pod(trees);
    add_deleted_files();
    for (const std::string& path : folders_) {
      FolderRecord& record = records_.at(path);
      if (!is_volume(path) || record.took > kQuickWalk) continue;
      if (record.walked_at == Instant()) {
        record.rest_then.reset();
      } else {
        walk_folder(path);
        quick_volumes_.insert(path);
      }
    }
    note_filesystem_use();
  }

  // Returns when a folder that it had to leave out may be walked.
  std::optional<Instant> measure_other_folders() {
    std::optional<Instant> unsettled_until;
    std::vector<FolderRecord*> walked;
    for (const std::string& path : likeliest_per_cost_first()) {
      FolderRecord& record = records_.at(path);
      if (record.rest_then && !exceeds(distance_between(*record.rest_then, rest()), pace_.step))
        continue;
      const Instant due =
          record.walked_at +
          record.took * (pace_.hurried ? kHurriedFolderRestPerWalk : kFolderRestPerWalk);
      const Instant now = monotonic_now();
      const bool rests = record.rest_then && now < due;
      const bool lacks_time = !is_volume(path) && record.took > progress_.deadline() - now;
      if (rests || lacks_time || !walk_folder(path)) {
        unsettled_until = std::min(rests ? due : now, unsettled_until.value_or(Instant::max()));
        continue;
      }
      walked.push_back(&record);
      note_filesystem_use();
    }
    rest_ = rest();
    for (FolderRecord* record : walked) record->rest_then = rest_;
    return unsettled_until;
  }

  FilesystemUse finish() {
    const DiskUse unreached = use_.rest = rest();
    for (const std::string& path : folders_) {
      const FolderSite& site = sites_.folders.at(path);
      const FolderRecord& record = records_.at(path);
      const Ledger& ledger = record.ledger;
      if (ledger.use && !exceeds(*ledger.use, kTooSmallToName) && !is_volume(path)) {
        use_.rest += *ledger.use;
        if (site.is_leftover) records_.erase(path);
        continue;
      }
      use_.folders.push_back({path, site.is_image_store,
                              ledger.use ? TreeUse{*ledger.use, record.partial}
                                         : Reading<TreeUse>::unknown(record.trouble),
                              ledger.shares, writer_in(ledger)});
    }
    charge_to_partial_trees(unreached);
    return std::move(use_);
  }

 private:
  void charge_to_partial_trees(DiskUse unreached) {
    std::map<std::string, FolderUse*> partial;  // by owner; null for a pod's own trees
    for (FolderUse& folder : use_.folders) {
      if (!folder.tree || !folder.tree->partial) continue;
      for (const std::string& uid : sites_.folders.at(folder.path).access.suspects)
        partial[uid] = &folder;
    }
    for (const auto& [uid, tree] : use_.pods) {
      if (tree && tree->partial) partial[uid] = nullptr;
    }
    std::set<std::string> owners;
    for (const auto& [uid, folder] : partial) owners.insert(uid);
    enter_rest(unreached_, unreached, owners, sites_.activity);
    for (const auto& [uid, share] : unreached_.shares) {
      FolderUse* const folder = partial.at(uid);
      Reading<TreeUse>& tree = folder ? folder->tree : use_.pods.at(uid);
      tree = TreeUse{tree->use + share, true};
      use_.rest -= share;
      if (folder == nullptr || !exceeds(share, pace_.step)) continue;
      folder->shares[uid] += share;
      folder->writer = uid;
    }
  }

  [[nodiscard]] bool is_volume(const std::string& path) const {
    return !sites_.folders.at(path).access.mounters.empty();
  }

  void note_filesystem_use() {
    struct statvfs space {};
    if (!progress_.enter(watched_.path) || statvfs(watched_.path.c_str(), &space) != 0) return;
    const DiskUse used{Bytes(static_cast<std::int64_t>(space.f_frsize)) *
                           static_cast<std::int64_t>(space.f_blocks - space.f_bfree),
                       Amount(static_cast<std::int64_t>(space.f_files - space.f_ffree))};
    counts_inodes_ = space.f_files > 0;
    least_used_ = std::exchange(was_read_, true) ? least_of(least_used_, used) : used;
    most_used_ = most_of(most_used_, used);
  }

  // Files change during the walk, so the rest is known only within a range. It moves if it must.
  [[nodiscard]] DiskUse rest() const {
    DiskUse named;
    for (const auto& [uid, pod] : use_.pods) named += pod ? pod->use : DiskUse();
    for (const auto& [process, use] : use_.deleted) named += use;
    for (const std::string& path : folders_)
      named += records_.at(path).ledger.use.value_or(DiskUse());
    const DiskUse most = most_used_ - named;
    DiskUse rest = least_of(most_of(rest_.value_or(most), least_used_ - named), most);
    if (!counts_inodes_) rest.inodes = {};
    return rest;
  }

  Reading<TreeUse> measure_pod(const Reading<std::vector<Site>>& trees) {
    if (!trees) return Reading<TreeUse>::absent_like(trees);
    TreeUse sum;
    for (const Site& site : *trees) {
      if (site.filesystem != watched_.filesystem) continue;
      const auto tree = measure_tree(site.path, {}, sites_.landmarks, progress_);
      if (!tree && tree.error().system_code == ENOENT) continue;
      if (!tree) return Reading<TreeUse>::unknown(tree.error().message);
      sum = {sum.use + tree->use, sum.partial || tree->partial};
    }
    return sum;
  }

  void add_deleted_files() {
    std::map<int, DiskUse> by_host_pid;
    for (const auto& [filesystem, file] : sites_.deleted) {
      if (filesystem != watched_.filesystem) continue;
      const auto pod = use_.pods.find(file.party);
      if (pod == use_.pods.end()) {
        by_host_pid[file.pid] += file.use;
      } else if (pod->second) {
        pod->second = TreeUse{pod->second->use + file.use, pod->second->partial};
      }
    }
    for (const auto& [pid, use] : by_host_pid) {
      if (!exceeds(use, kTooSmallToName)) continue;
      if (const auto process = read_host_process(host_.root, pid))
        use_.deleted[process->name] += use;
    }
  }

  // False if there was no time. A folder that fails keeps its last size.
  bool walk_folder(const std::string& path) {
    const WalkBounds bounds{.may_be_cut_short = !is_volume(path)};
    const FolderSite& folder = sites_.folders.at(path);
    FolderRecord& record = records_.at(path);
    const Instant began = monotonic_now();
    const auto tree = measure_tree(folder.site.path, bounds, sites_.landmarks, progress_);
    record.walked_at = monotonic_now();
    record.took = record.walked_at - began;
    if (!tree) {
      record.trouble = tree.error().message;
      return tree.error().system_code != ETIMEDOUT;
    }
    const DiskUse before = record.ledger.use.value_or(tree->use);
    if (exceeds(distance_between(before, tree->use), pace_.step)) ++record.changes;
    record.partial = tree->partial;
    enter_walk(record.ledger, *tree, folder.access, sites_.activity, pace_.step.bytes);
    return true;
  }

  [[nodiscard]] std::vector<std::string> likeliest_per_cost_first() const {
    std::multimap<std::pair<bool, Duration>, std::string> by_cost;
    for (const std::string& path : folders_) {
      const FolderRecord& record = records_.at(path);
      if (quick_volumes_.contains(path)) continue;
      by_cost.emplace(std::pair(record.rest_then.has_value(), record.took / (record.changes + 1)),
                      path);
    }
    std::vector<std::string> paths;
    paths.reserve(by_cost.size());
    for (auto& [cost, path] : by_cost) paths.push_back(std::move(path));
    return paths;
  }

  const HostLayout& host_;
  const Sites& sites_;
  const Site& watched_;
  SurveyPace pace_;
  std::map<std::string, FolderRecord>& records_;
  std::optional<DiskUse>& rest_;
  Ledger& unreached_;
  WalkProgress& progress_;
  std::vector<std::string> folders_;
  std::set<std::string> quick_volumes_;
  FilesystemUse use_;
  bool was_read_ = false;
  bool counts_inodes_ = false;
  DiskUse least_used_;  // of the whole filesystem, during this survey
  DiskUse most_used_;
};

void renew_records(std::map<std::string, FolderRecord>& records, const Sites& sites) {
  std::erase_if(records, [&](const auto& entry) { return !sites.folders.contains(entry.first); });
  for (const auto& [path, site] : sites.folders) {
    const auto [record, is_new] = records.try_emplace(path);
    enter_departures(record->second.ledger, sites.running);
    if (!is_new || path == "/") continue;
    // Until now it counted in the folder around it.
    std::string around = parent_folder(path);
    while (around != "/" && !records.contains(around)) around = parent_folder(around);
    if (records.contains(around)) records.at(around).rest_then.reset();
  }
}

}  // namespace

DiskSurvey survey_disks(const HostLayout& host, SurveyPace pace, SurveyMemory& memory,
                        WalkProgress& progress) {
  const Instant began = monotonic_now();
  std::vector<std::string> earlier;
  earlier.reserve(memory.folders.size());
  for (const auto& [path, record] : memory.folders) earlier.push_back(path);
  const Sites sites = find_sites(host, memory.mounts, earlier, progress);
  renew_records(memory.folders, sites);

  std::vector<Surveyor> surveyors;
  surveyors.emplace_back(host, sites, kNodefs, pace, memory, progress);
  if (sites.watched[kImagefs].filesystem != sites.watched[kNodefs].filesystem) {
    surveyors.emplace_back(host, sites, kImagefs, pace, memory, progress);
  }
  for (Surveyor& surveyor : surveyors) surveyor.measure_pods_and_quick_volumes();
  DiskSurvey survey{.time_for_pods = monotonic_now() - began};
  if (pace.hurried) progress.set_deadline(monotonic_now() + kHurriedFolderTime);
  for (Surveyor& surveyor : surveyors) {
    if (const auto due = surveyor.measure_other_folders()) {
      survey.unsettled_until = std::min(*due, survey.unsettled_until.value_or(*due));
    }
  }
  survey.filesystems[kNodefs] = surveyors.front().finish();
  survey.filesystems[kImagefs] =
      surveyors.size() > 1 ? surveyors.back().finish() : survey.filesystems[kNodefs];
  return survey;
}

}  // namespace barostat::probes
