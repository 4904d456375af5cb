#pragma once

#include <functional>

#include "agent/config/load.h"
#include "agent/daemon/journal.h"
#include "agent/daemon/metrics.h"
#include "agent/daemon/settings/cluster_follower.h"
#include "agent/daemon/settings/path_watcher.h"
#include "agent/daemon/worker.h"

namespace barostat::daemon {

struct StartingSettings {
  config::Settings settings;
  std::string refusal;  // not empty: why the config files were passed over for the last good ones
};

// Keeps the settings true: reloads the config files when asked, takes up the cluster's, discovers
// the host again whenever what it read has changed, and stores what it accepts for a start with a
// broken config.
class SettingsKeeper {
 public:
  // `on_change` runs on the loop after each reload or discovery; `reloaded` tells which.
  SettingsKeeper(const Services& services, Metrics& metrics, config::FlagValues flags,
                 StartingSettings start, std::function<void(bool reloaded)> on_change);

  // Once the daemon is sure to run on these settings.
  void start();
  void reload();
  // They are tried at each discovery, until they are in force or others are offered.
  void offer(ClusterTexts texts);
  // The daemon has read its Node, and acts. What it now has from the cluster, even nothing, counts
  // as good unless it was refused.
  void confirm();
  // Does nothing while a discovery is under way.
  void discover_now();
  // Called after every sample.
  void step(Instant now);

  [[nodiscard]] const config::Settings& settings() const { return settings_; }
  // Why the config files or the cluster's settings are not in use; empty if they are.
  [[nodiscard]] const std::string& refusal() const {
    return refusal_.empty() ? cluster_refusal_ : refusal_;
  }
  // This run or an earlier one has had good settings from the cluster, or has gone without.
  [[nodiscard]] bool knows_cluster() const { return knows_cluster_; }
  // The cluster's are refused, and there are no last good ones to say what this node may do.
  [[nodiscard]] bool is_at_a_loss() const { return !knows_cluster_ && !cluster_refusal_.empty(); }
  // The last offer has been neither taken nor refused.
  [[nodiscard]] bool weighs_offer() const { return offers_weighed_ < offers_; }
  // When the last finished discovery began.
  [[nodiscard]] Instant discovered_at() const { return discovered_at_; }

 private:
  struct Discovery;

  void start_next();
  Discovery run_discovery(const config::Settings& running, bool reloading,
                          const std::optional<std::vector<config::ConfigFile>>& offered);
  void finish(Discovery discovery);
  void adopt(config::Settings loaded, bool reloaded);
  void set_refusal(std::string& standing, const std::string& refusal);
  void store_as_last_good();
  void discover_soon();

  Services services_;
  Metrics& metrics_;
  const config::FlagValues flags_;
  config::Settings settings_;
  std::string refusal_;
  std::function<void(bool)> on_change_;
  std::optional<std::vector<config::ConfigFile>> offered_;
  std::string cluster_refusal_;
  bool knows_cluster_ = settings_.has_cluster_copy || !settings_.reads_cluster;
  int offers_ = 0;
  int offers_weighed_ = 0;

  bool busy_ = false;
  bool reload_wanted_ = false;
  bool discovery_wanted_ = true;
  Instant discovered_at_;
  Instant host_changed_at_;
  Instant listed_at_;  // /proc, by step()
  Instant next_process_check_;
  bool settling_ = false;
  Timer settle_timer_;
  Timer retry_timer_;
  PathWatcher watcher_;
  std::unique_ptr<EventSource> news_;
  TroubleLog watch_trouble_;
  Worker worker_{"discovery"};
};

}  // namespace barostat::daemon
