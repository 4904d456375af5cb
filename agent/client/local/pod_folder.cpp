#include "agent/client/local/pod_folder.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <set>

#include "agent/base/documents.h"
#include "agent/base/text.h"
#include "agent/client/local/node_file.h"
#include "agent/client/local/stored_documents.h"
#include "agent/model/manifests.h"

namespace barostat::client {
namespace {

bool is_manifest_name(const std::string& name) {
  const std::string lower = lower_case(name);
  return !lower.starts_with('.') &&
         (lower.ends_with(".yaml") || lower.ends_with(".yml") || lower.ends_with(".json"));
}

std::vector<Pod> read_pod_file(const std::string& path,
                               const std::function<void(Error)>& complain) {
  const auto documents = read_stored_documents(path);
  const auto manifests = documents ? flatten_manifests(*documents, path, "Pod") : documents.error();
  if (!manifests) {
    complain(manifests.error());
    return {};
  }
  std::vector<Pod> pods;
  for (const Manifest& manifest : *manifests) {
    if (manifest.kind != "Pod") continue;
    auto pod = pod_from_json(manifest.object);
    if (!pod) {
      complain(
          {fmt::format("{}:{}: {}", printable(path), manifest.object.line(), pod.error().message)});
      continue;
    }
    if (pod->ref.uid.empty()) {
      pod->ref.uid = fmt::format("local-{:016x}", std::hash<std::string>{}(full_name(pod->ref)));
    }
    pods.push_back(std::move(*pod));
  }
  return pods;
}

Json eviction_entry(const PodRef& pod) {
  return Json::object({{"namespace", pod.namespace_name}, {"name", pod.name}, {"uid", pod.uid}});
}

}  // namespace

PodFolder::PodFolder(std::string folder)
    : folder_(std::move(folder)),
      pods_path_(join_path(folder_, "pods")),
      evicted_path_(join_path(folder_, "evicted.yaml")) {}

Result<std::vector<std::string>> PodFolder::manifest_paths() const {
  auto names = list_folder(pods_path_);
  if (!names && names.error().system_code == ENOENT) return std::vector<std::string>{};
  if (!names) return names;
  std::erase_if(*names, [](const std::string& name) { return !is_manifest_name(name); });
  for (std::string& name : *names) name = join_path(pods_path_, name);
  return names;
}

std::vector<FileStamp> PodFolder::stamps() const {
  std::vector<FileStamp> stamps{stamp_of(evicted_path_), stamp_of(pods_path_)};
  if (const auto paths = manifest_paths()) {
    for (const std::string& path : *paths) stamps.push_back(stamp_of(path));
  }
  return stamps;
}

Result<std::vector<Json>> PodFolder::read_evicted() const {
  if (!path_exists(evicted_path_)) return std::vector<Json>{};
  auto documents = read_stored_documents(evicted_path_);
  if (!documents || documents->empty()) return documents;
  if (documents->size() > 1 || !documents->front().is_array()) {
    return Error{printable(evicted_path_) +
                 ":1: this is not a list of pods; mend it, or delete it"};
  }
  return documents->front().items();
}

ApiResult<std::vector<Pod>> PodFolder::list(const std::string& node_name,
                                            const std::function<void(Error)>& on_malformed) const {
  const auto paths = manifest_paths();
  if (!paths) return ApiError{Failure::Unreachable, paths.error().message};
  const auto evicted = read_evicted();
  if (!evicted) return ApiError{Failure::BadReply, evicted.error().message};
  const auto complain = [&](Error error) {
    if (on_malformed) on_malformed(std::move(error));
  };
  std::vector<Pod> pods;
  std::set<std::string> names;
  for (const std::string& path : *paths) {
    for (Pod& pod : read_pod_file(path, complain)) {
      if (pod.node_name.empty()) pod.node_name = node_name;
      if (pod.finished || pod.node_name != node_name) continue;
      if (std::count(evicted->begin(), evicted->end(), eviction_entry(pod.ref)) > 0) continue;
      if (names.insert(full_name(pod.ref)).second) {
        pods.push_back(std::move(pod));
      } else {
        complain({fmt::format("{}: pod {} is defined twice; remove or rename one", printable(path),
                              in_quotes(full_name(pod.ref)))});
      }
    }
  }
  return pods;
}

ApiResult<Done> PodFolder::evict(const std::string& node_name, const PodRef& pod) const {
  const auto lock = lock_local_folder(folder_);
  if (!lock) return ApiError{Failure::Unreachable, lock.error().message};
  const auto pods = list(node_name, {});
  if (!pods) return pods.error();
  const std::string name = full_name(pod);
  const auto found = std::find_if(pods->begin(), pods->end(),
                                  [&](const Pod& other) { return full_name(other.ref) == name; });
  if (found == pods->end())
    return ApiError{Failure::NotFound, "there is no pod " + in_quotes(name)};
  if (found->ref.uid != pod.uid) {
    return ApiError{Failure::Conflict, "pod " + in_quotes(name) + " has another UID now"};
  }
  const auto evicted = read_evicted();
  if (!evicted) return ApiError{Failure::BadReply, evicted.error().message};
  Json entries = Json::array();
  for (const Json& entry : *evicted) entries.push_back(entry);
  entries.push_back(eviction_entry(pod));
  const auto written = replace_file(
      evicted_path_, "# Pods that barostat evicted. Delete an entry to bring its pod back.\n" +
                         to_yaml_text(entries));
  if (!written) return ApiError{Failure::Unreachable, written.error().message};
  return Done{};
}

}  // namespace barostat::client
