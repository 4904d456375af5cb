#include "agent/cli/command.h"

#include "agent/base/files.h"
#include "agent/base/text.h"
#include "agent/client/rest.h"
#include "agent/config/state_folder.h"
#include "agent/store/last_good.h"

namespace barostat::cli {

bool Invocation::has(const std::string& flag) const { return flags_.contains(flag); }

std::optional<std::string> Invocation::value(const std::string& flag) const {
  const auto all = values(flag);
  if (all.empty()) return std::nullopt;
  return all.back();
}

std::vector<std::string> Invocation::values(const std::string& flag) const {
  const auto found = flags_.find(flag);
  return found == flags_.end() ? std::vector<std::string>() : found->second;
}

bool Invocation::wants_json() const { return value("output") == "json"; }

config::Settings Invocation::load_settings() const {
  config::Settings own = config::load_settings(flags_);
  const std::string folder = config::find_state_folder(own);
  return store::with_cluster_copy(flags_, std::move(own), folder);
}

config::Settings Invocation::load_usable_settings(std::string& refusal) const {
  try {
    return load_settings();
  } catch (const InputError& error) {
    refusal = error.what();
    // A slip on this very command line is the user's to correct.
    if (!config::blames_config_files(flags_)) throw;
    config::Settings salvaged = config::salvage_settings(flags_);
    auto last_good = store::load_last_good(flags_, config::find_state_folder(salvaged));
    return last_good ? std::move(*last_good) : salvaged;
  }
}

Flag context_flag() {
  return {"context", 0, "NAME", "The context of that kubeconfig. Default: its current one"};
}

client::ClientOptions personal_options(const Invocation& invocation) {
  return {.kubeconfig_candidates =
              client::personal_kubeconfigs(invocation.value("kubeconfig").value_or("")),
          .context = invocation.value("context").value_or("")};
}

void require_client_files(const Invocation& invocation, const config::Settings& settings) {
  if (const auto kubeconfig = invocation.value("kubeconfig");
      kubeconfig && settings.client == ClientKind::Kubernetes) {
    client::personal_kubeconfigs(*kubeconfig);
  }
  if (settings.client != ClientKind::Local || is_folder(settings.local_dir)) return;
  throw InputError("--local-dir " + in_quotes(settings.local_dir) +
                   ": there is no such folder; name the one that `barostat run` was given");
}

}  // namespace barostat::cli
