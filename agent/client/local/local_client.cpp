#include "agent/client/local/local_client.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/inotify.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>

#include "agent/base/clock.h"
#include "agent/base/documents.h"
#include "agent/base/text.h"
#include "agent/client/event_json.h"
#include "agent/client/local/node_edits.h"
#include "agent/client/local/node_file.h"
#include "agent/client/local/pod_folder.h"
#include "agent/client/stop_signal.h"
#include "agent/model/settings_map.h"

namespace barostat::client {
namespace {

constexpr Bytes kMaxEventFileSize = mebibytes(1);

// Calls `reread` at once, and again whenever something in `folders` may have changed.
void watch_folders(const std::vector<std::string>& folders, const StopSignal& stop,
                   const std::function<void()>& reread) {
  constexpr unsigned kChanges = IN_CLOSE_WRITE | IN_CREATE | IN_DELETE | IN_MOVE | IN_DELETE_SELF;
  const Fd changes(inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
  while (!stop.raised()) {
    bool watched = false;
    for (const std::string& folder : folders) {
      watched |= inotify_add_watch(changes.get(), folder.c_str(), kChanges) >= 0;
    }
    reread();
    // The slow round is for what inotify misses: a symlink's target, a network filesystem.
    stop.wait(until_next_beat(monotonic_now(), watched ? 5s : 500ms), changes.get());
    std::array<char, 4096> drained{};
    if (read(changes.get(), drained.data(), drained.size()) <= 0) continue;
    stop.wait(20ms);  // an editor saves in several steps
    while (read(changes.get(), drained.data(), drained.size()) > 0) {
    }
  }
}

Result<Done> append_local_event(const std::string& folder, const Json& event) {
  const auto lock = lock_local_folder(folder);
  if (!lock) return lock.error();
  const std::string path = join_path(folder, "events.jsonl");
  const std::string line = std::string(trim(to_json_text(event))) + "\n";
  if (Bytes(stamp_of(path).size + std::ssize(line)) > kMaxEventFileSize &&
      std::rename(path.c_str(), (path + ".1").c_str()) != 0) {
    return errno_error(path);
  }
  const Fd file(open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644));
  if (!file || write(file.get(), line.data(), line.size()) != std::ssize(line)) {
    return errno_error(path);
  }
  return Done{};
}

std::string local_node_name(const ClientOptions& options) {
  const std::string& folder = options.local_dir;
  if (path_exists(folder) && !is_folder(folder)) {
    throw InputError(
        fmt::format("--local-dir {}: not a folder; name a folder, new or old", in_quotes(folder)));
  }
  const NodeFile file(folder);
  const std::string written = path_exists(file.path()) ? file.peek().or_throw().name : "";
  for (const std::string& name : {options.node_name, written, options.fallback_node_name}) {
    if (!name.empty()) return name;
  }
  return "localhost";
}

class LocalClient final : public ApiClient {
 public:
  explicit LocalClient(const ClientOptions& options)
      : options_(options),
        name_(local_node_name(options)),
        node_(options.local_dir),
        pods_(options.local_dir) {}

  [[nodiscard]] ClientKind kind() const override { return ClientKind::Local; }
  [[nodiscard]] std::string node_name() const override { return name_; }

  ApiResult<Node> get_node() override {
    return recorded("get_node", [&] { return node_.read(name_); });
  }

  ApiResult<Node> patch_conditions(const ConditionPatch& patch) override {
    return recorded("patch_conditions", [&] {
      return node_.update(
          name_, patch.resource_version, patch.dry_run,
          [&](Json& document, const Node& before) { apply_conditions(document, before, patch); });
    });
  }

  ApiResult<Node> replace_taints(const TaintPatch& patch) override {
    if (patch.resource_version.empty() && !patch.dry_run) return unversioned_taints_error();
    return recorded("replace_taints", [&] {
      return node_.update(name_, patch.resource_version, patch.dry_run,
                          [&](Json& document, const Node& before) {
                            apply_taints(document, before, patch.taints);
                          });
    });
  }

  ApiResult<std::vector<Pod>> list_pods(const std::function<void(Error)>& on_malformed) override {
    return recorded("list_pods", [&] { return pods_.list(name_, on_malformed); });
  }

  ApiResult<std::optional<Pod>> find_pod(const PodRef& pod) override {
    const auto pods = list_pods([](const Error&) {});
    if (!pods) return pods.error();
    const auto found =
        std::find_if(pods->begin(), pods->end(), [&](const Pod& one) { return one.ref == pod; });
    return found == pods->end() ? std::nullopt : std::optional(*found);
  }

  ApiResult<Done> evict(const PodRef& pod, std::chrono::seconds /*grace*/) override {
    return recorded("evict", [&] { return pods_.evict(name_, pod); });
  }

  ApiResult<Done> post_event(const Event& event) override {
    return recorded("post_event", [&]() -> ApiResult<Done> {
      const auto appended = append_local_event(options_.local_dir, event_to_json(event, name_));
      if (!appended) return ApiError{Failure::Unreachable, appended.error().message};
      return Done{};
    });
  }

  void follow_node(const NodeObserver& observer) override {
    // With a version, or a failure. The file can change and change back between two looks.
    std::pair<FileStamp, std::string> last_told;
    watch_folders({options_.local_dir}, stop_, [&] {
      const FileStamp stamp = stamp_of(node_.path());
      auto node = node_.read(name_);
      const std::pair news(stamp, node ? node->resource_version : node.error().message);
      if (std::exchange(last_told, news) == news) return;
      if (node) {
        observer.on_node(std::move(*node));
      } else {
        observer.on_failure(node.error());
      }
    });
  }

  void follow_pods(const PodObserver& observer) override {
    std::vector<FileStamp> last_read;
    watch_folders({options_.local_dir, pods_.path()}, stop_, [&] {
      const std::vector<FileStamp> stamps = pods_.stamps();
      if (std::exchange(last_read, stamps) == stamps) return;
      if (auto pods = list_pods(observer.on_malformed)) {
        observer.on_list(std::move(*pods));
      } else {
        observer.on_failure(pods.error());
      }
    });
  }

  void follow_settings(const SettingsObserver& observer) override {
    const std::string path = join_path(options_.local_dir, "configmap.yaml");
    std::optional<FileStamp> last_read;
    watch_folders({options_.local_dir}, stop_, [&] {
      const FileStamp stamp = stamp_of(path);
      if (std::exchange(last_read, stamp) == stamp) return;
      observer.on_config_map(path_exists(path) ? read_settings_map(path) : Json());
    });
  }

  // A folder has no connections, and its node.yaml fixes the name.
  void reconnect() override {}
  void retarget(const ClientOptions& /*options*/) override {}
  void stop() override { stop_.raise(); }

 private:
  template <class Call>
  std::invoke_result_t<Call> recorded(std::string_view operation, const Call& call) const {
    const Instant start = monotonic_now();
    auto result = call();
    if (options_.on_request) {
      options_.on_request({operation, result ? 200 : 0, !result, monotonic_now() - start});
    }
    return result;
  }

  const ClientOptions options_;
  const std::string name_;
  const NodeFile node_;
  const PodFolder pods_;
  StopSignal stop_;
};

}  // namespace

std::unique_ptr<ApiClient> make_local_client(const ClientOptions& options) {
  return std::make_unique<LocalClient>(options);
}

}  // namespace barostat::client
