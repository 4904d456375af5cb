#include "agent/client/kubernetes/credentials.h"

#include <algorithm>

#include "agent/base/clock.h"
#include "agent/base/host_paths.h"
#include "agent/base/text.h"
#include "agent/client/kubernetes/exec_plugin.h"

namespace barostat::client {
namespace {

// Before a plugin that failed, or that gave a login already expired by our clock, runs again.
constexpr Duration kPluginRest = 2s;

bool proves_identity(const Access& access) { return access.plugin || access.login != Login{}; }

FileStamp stamp_in_root(const std::string& path, const std::string& host_root) {
  FileStamp stamp = stamp_of(as_host_opens(host_root, path));
  stamp.path = path;
  return stamp;
}

std::vector<std::string> find_kubeconfig(const std::vector<std::string>& candidates) {
  for (const std::string& candidate : candidates) {
    if (auto files = kubeconfig_files(candidate); !files.empty()) return files;
  }
  return {};
}

Error no_kubeconfig(const std::vector<std::string>& candidates) {
  const std::string where = candidates.empty() ? "" : " at " + printable(join(candidates, " or "));
  return {"there is no kubeconfig" + where + "; join the node to a cluster, or give --kubeconfig"};
}

}  // namespace

Credentials::Credentials(const ClientOptions& options, Duration plugin_deadline,
                         const StopSignal& stop)
    : host_root_(options.host_root),
      context_(options.context),
      plugin_deadline_(plugin_deadline),
      stop_(stop),
      candidates_(options.kubeconfig_candidates),
      given_name_(options.node_name),
      fallback_name_(options.fallback_node_name) {
  // Read once only, so that it may be a pipe.
  const bool present = !find_kubeconfig(candidates_).empty();
  std::vector<FileStamp> stamps;
  const auto config = read_config(stamps);
  if (present && !config && !options.wait_out_bad_kubeconfig)
    throw InputError(config.error().message);
  adopt(config, std::move(stamps));
}

std::vector<std::string> Credentials::candidates() const {
  const std::lock_guard lock(mutex_);
  return candidates_;
}

bool Credentials::retarget(const ClientOptions& options) {
  const std::pair before(server_url(), node_name());
  std::unique_lock lock(mutex_);
  const bool moved = candidates_ != options.kubeconfig_candidates;
  candidates_ = options.kubeconfig_candidates;
  given_name_ = options.node_name;
  fallback_name_ = options.fallback_node_name;
  lock.unlock();
  if (moved || files_changed()) reload();
  return before != std::pair(server_url(), node_name());
}

// Each stamp is taken before its file is read, so a write in between shows at the next look.
Result<Kubeconfig> Credentials::read_config(std::vector<FileStamp>& stamps) const {
  const std::string& root = host_root_;
  const std::vector<std::string> paths = candidates();
  for (const std::string& path : paths) stamps.push_back(stamp_in_root(path, root));
  const std::vector<std::string> files = find_kubeconfig(paths);
  for (const std::string& path : files) stamps.push_back(stamp_in_root(path, root));
  if (!files.empty()) return read_kubeconfig(files, root, context_);
  if (auto in_pod = in_cluster_config(root)) return std::move(*in_pod);
  return no_kubeconfig(paths);
}

bool Credentials::files_changed() const {
  std::unique_lock lock(mutex_);
  if (!problem_.empty()) return true;
  const std::vector<FileStamp> stamps = stamps_;
  lock.unlock();
  return std::any_of(stamps.begin(), stamps.end(), [&](const FileStamp& old) {
    return stamp_in_root(old.path, host_root_) != old;
  });
}

void Credentials::reload() {
  std::vector<FileStamp> stamps;
  const auto config = read_config(stamps);
  adopt(config, std::move(stamps));
}

void Credentials::adopt(const Result<Kubeconfig>& config, std::vector<FileStamp> stamps) {
  const std::string& root = host_root_;
  if (config) {
    for (const Material* used :
         {&config->authority, &config->certificate, &config->key, &config->token}) {
      if (!used->file.empty()) stamps.push_back(stamp_in_root(used->file, root));
    }
  }
  auto access = config ? load_access(*config, root) : config.error();
  const std::lock_guard lock(mutex_);
  if (stamps != stamps_) plugin_problem_.clear();
  stamps_ = std::move(stamps);
  if (!access) {
    problem_ = access.error().message;
  } else if (loaded_ && proves_identity(*loaded_) && !proves_identity(*access)) {
    problem_ = "the kubeconfig now holds no credential";  // cut short, and still good YAML
  } else {
    problem_.clear();
    if (loaded_ && *loaded_ == *access) return;
    loaded_ = std::make_shared<const Access>(std::move(*access));
    from_plugin_ = nullptr;
    learn_name(*loaded_);
  }
}

void Credentials::learn_name(const Access& access) {
  // A plugin's login comes later.
  if (!access.plugin || access.login != Login{}) {
    credential_name_ = node_identity(access).value_or("");
  }
}

ApiResult<SharedAccess> Credentials::current() {
  if (files_changed()) reload();
  std::unique_lock lock(mutex_);
  const SharedAccess access = loaded_;
  if (!access) return ApiError{Failure::NoCredential, problem_};
  lock.unlock();
  if (access->plugin) return with_plugin_login(access, *access->plugin);
  return access;
}

ApiResult<SharedAccess> Credentials::with_plugin_login(const SharedAccess& base,
                                                       const ExecPlugin& plugin) {
  std::unique_lock running(plugin_running_, std::try_to_lock);
  std::unique_lock lock(mutex_);
  if (!running.owns_lock()) {
    if (from_plugin_) return from_plugin_;  // the old login serves while it is renewed
    lock.unlock();
    running.lock();
    lock.lock();
  }
  if (monotonic_now() < plugin_due_) {
    if (from_plugin_) return from_plugin_;
    if (!plugin_problem_.empty()) return ApiError{Failure::NoCredential, plugin_problem_};
  }
  lock.unlock();
  const auto answer = run_exec_plugin(plugin, *base, plugin_deadline_, stop_);
  lock.lock();

  plugin_due_ = monotonic_now() + kPluginRest;
  plugin_problem_ = answer ? "" : answer.error().message;
  // No plugin can start once PIDs run out, and the old login may well be good still.
  if (!answer && from_plugin_) return from_plugin_;
  if (!answer) return ApiError{Failure::NoCredential, plugin_problem_};
  Access access = *base;
  access.login = answer->login;
  learn_name(access);
  const auto shared = std::make_shared<const Access>(std::move(access));
  if (base == loaded_) from_plugin_ = shared;
  plugin_due_ = answer->expiry
                    ? std::max(plugin_due_, monotonic_now() + (*answer->expiry - wall_now()))
                    : Instant::max();
  return shared;
}

void Credentials::note_accepted(const SharedAccess& access) {
  const std::lock_guard lock(mutex_);
  accepted_ = access;
}

SharedAccess Credentials::replacement_for(const SharedAccess& refused) {
  reload();
  std::unique_lock lock(mutex_);
  if (from_plugin_ == refused) from_plugin_ = nullptr;
  SharedAccess accepted = accepted_;
  lock.unlock();
  if (const auto newest = current(); newest && **newest != *refused) return *newest;
  const bool worth_trying =
      accepted && *accepted != *refused && accepted->endpoint == refused->endpoint;
  return worth_trying ? accepted : nullptr;
}

std::string Credentials::node_name() const {
  const std::lock_guard lock(mutex_);
  if (!given_name_.empty()) return given_name_;
  return credential_name_.empty() ? fallback_name_ : credential_name_;
}

std::string Credentials::server_url() const {
  const std::lock_guard lock(mutex_);
  return loaded_ ? loaded_->endpoint.server.text() : "";
}

std::string Credentials::problem() const {
  const std::lock_guard lock(mutex_);
  return problem_;
}

}  // namespace barostat::client
