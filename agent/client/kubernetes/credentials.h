#pragma once

#include <mutex>

#include "agent/client/connect.h"
#include "agent/client/file_stamp.h"
#include "agent/client/kubernetes/access.h"
#include "agent/client/stop_signal.h"

namespace barostat::client {

// The credential as it is now: follows its files as they rotate, and keeps the last whole one.
// Any thread may call.
class Credentials {
 public:
  // Throws InputError for a kubeconfig that is there, but wrong. Runs no plugin.
  Credentials(const ClientOptions& options, Duration plugin_deadline, const StopSignal& stop);

  // Costs a stat() for each file while none has changed.
  ApiResult<SharedAccess> current();
  // Takes the kubeconfig paths and node names from `options`, and reads the files anew. Returns
  // whether the server or the node is now another.
  bool retarget(const ClientOptions& options);
  void note_accepted(const SharedAccess& access);
  // After a 401: what else to try, or null. Half a token looks like a whole one, so failing a
  // newer credential, this is the last one that the server accepted.
  SharedAccess replacement_for(const SharedAccess& refused);

  [[nodiscard]] std::string node_name() const;
  // Empty until there is a credential.
  [[nodiscard]] std::string server_url() const;
  // Why the files on disk are not in use; empty if they are.
  [[nodiscard]] std::string problem() const;

 private:
  [[nodiscard]] std::vector<std::string> candidates() const;
  Result<Kubeconfig> read_config(std::vector<FileStamp>& stamps) const;
  void adopt(const Result<Kubeconfig>& config, std::vector<FileStamp> stamps);
  [[nodiscard]] bool files_changed() const;
  void reload();
  void learn_name(const Access& access);  // with mutex_ held
  ApiResult<SharedAccess> with_plugin_login(const SharedAccess& base, const ExecPlugin& plugin);

  const std::string host_root_;
  const std::string context_;
  const Duration plugin_deadline_;
  const StopSignal& stop_;

  std::mutex plugin_running_;
  mutable std::mutex mutex_;  // guards what follows, and is never held over I/O
  std::vector<FileStamp> stamps_;
  SharedAccess loaded_;
  SharedAccess accepted_;
  SharedAccess from_plugin_;
  Instant plugin_due_;
  std::string plugin_problem_;
  std::string problem_;
  std::vector<std::string> candidates_;
  std::string given_name_;
  std::string credential_name_;
  std::string fallback_name_;
};

}  // namespace barostat::client
