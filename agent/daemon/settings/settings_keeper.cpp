#include "agent/daemon/settings/settings_keeper.h"

#include <fmt/core.h>
#include <sys/epoll.h>

#include <algorithm>

#include "agent/base/clock.h"
#include "agent/base/text.h"
#include "agent/cluster/client_options.h"
#include "agent/config/discovery/discover.h"
#include "agent/daemon/service_manager.h"
#include "agent/daemon/settings/reload.h"
#include "agent/store/last_good.h"

namespace barostat::daemon {
namespace {

// An installer writes several files, and an editor one in several steps.
constexpr Duration kFilesSettle = 500ms;
// For what inotify does not tell: a mount that answers again, or all if it is out of watches.
constexpr Duration kDiscoveryRetry = 30s;
constexpr Duration kProcessCheckPeriod = 10s;
// Nothing tells of a process that starts, and listing /proc costs more than all else at rest. The
// kubelet and its runtime start soon after their files or each other, so listings thin out from
// the last such change: to this gap while there is no kubelet, and to none beside one.
constexpr Duration kProcessesSettle = 1min;

void log_new(Severity severity, const std::vector<std::string>& before,
             const std::vector<std::string>& now) {
  for (const std::string& line : now) {
    if (std::find(before.begin(), before.end(), line) == before.end()) log(severity, line);
  }
}

}  // namespace

struct SettingsKeeper::Discovery {
  bool reloading = false;
  Instant began_at;
  Result<config::Settings> loaded = Error{};
  Result<bool> watches_more = false;
  std::string cluster_refusal;
  int offer = 0;
};

SettingsKeeper::SettingsKeeper(const Services& services, Metrics& metrics, config::FlagValues flags,
                               StartingSettings start, std::function<void(bool)> on_change)
    : services_(services),
      metrics_(metrics),
      flags_(std::move(flags)),
      settings_(std::move(start.settings)),
      refusal_(std::move(start.refusal)),
      on_change_(std::move(on_change)),
      host_changed_at_(monotonic_now()),
      listed_at_(host_changed_at_),
      settle_timer_(services.loop,
                    [this] {
                      settling_ = false;
                      discovery_wanted_ = true;
                      start_next();
                    }),
      retry_timer_(services.loop, [this] { discover_soon(); }) {
  if (watcher_.fd() < 0) return;
  news_ = services.loop.on_ready(watcher_.fd(), EPOLLIN, [this] {
    if (!watcher_.take_news()) return;
    host_changed_at_ = monotonic_now();
    discover_soon();
  });
}

void SettingsKeeper::start() {
  if (!refusal_.empty()) log(Severity::Error, "running on the last good settings: " + refusal_);
  log_new(Severity::Info, {}, settings_.notes);
  log_new(Severity::Warning, {}, settings_.warnings);
  log_new(Severity::Warning, {}, settings_.slips);
  set_refusal(refusal_, std::exchange(refusal_, ""));
  if (refusal_.empty()) store_as_last_good();
  start_next();
}

void SettingsKeeper::reload() {
  ServiceManager::reloading();
  reload_wanted_ = true;
  start_next();
}

void SettingsKeeper::offer(ClusterTexts texts) {
  if (texts && offered_ == *texts) return;
  offered_ = texts ? std::optional(std::move(*texts)) : std::nullopt;
  ++offers_;
  if (texts && (busy_ || offered_ != settings_.cluster_texts)) {
    discovery_wanted_ = true;
    return start_next();
  }
  offers_weighed_ = offers_;
  set_refusal(cluster_refusal_, texts ? "" : texts.error().message);
}

void SettingsKeeper::confirm() {
  if (knows_cluster_ || !cluster_refusal_.empty() || weighs_offer()) return;
  knows_cluster_ = true;
  services_.state.put(store::cluster_copy_file(settings_));
}

void SettingsKeeper::discover_now() {
  if (busy_) return;
  discovery_wanted_ = true;
  start_next();
}

void SettingsKeeper::discover_soon() {
  if (!std::exchange(settling_, true)) settle_timer_.set(monotonic_now() + kFilesSettle);
}

void SettingsKeeper::step(Instant now) {
  if (now < next_process_check_ || busy_) return;
  next_process_check_ = now + kProcessCheckPeriod;
  const std::set<std::string>& known = settings_.footprint.process_folders;
  if (!std::all_of(known.begin(), known.end(), path_exists)) return discover_soon();
  const Duration calm_for = now - host_changed_at_;
  const bool settled = settings_.footprint.kubelet_runs && calm_for > 2 * kProcessesSettle;
  if (settled || now - listed_at_ < std::min(calm_for / 2, kProcessesSettle)) return;
  listed_at_ = now;
  worker_.submit(
      services_.loop, [root = settings_.host.root] { return config::find_process_folders(root); },
      [this](const std::set<std::string>& found) {
        if (found != settings_.footprint.process_folders) discover_soon();
      });
}

// One at a time: each goes on from the settings that the last one left.
void SettingsKeeper::start_next() {
  if (busy_ || !(reload_wanted_ || discovery_wanted_)) return;
  const bool reloading = std::exchange(reload_wanted_, false);
  if (!reloading) discovery_wanted_ = false;
  busy_ = true;
  worker_.submit(
      services_.loop,
      [this, running = settings_, reloading, offered = offered_] {
        return run_discovery(running, reloading, offered);
      },
      [this, offer = offers_](Discovery done) {
        done.offer = offer;
        finish(std::move(done));
      });
}

SettingsKeeper::Discovery SettingsKeeper::run_discovery(
    const config::Settings& running, bool reloading,
    const std::optional<std::vector<config::ConfigFile>>& offered) {
  Discovery done{.reloading = reloading, .began_at = monotonic_now()};
  try {
    config::Settings loaded =
        reloading ? config::reload_settings(flags_, running) : config::rediscover(flags_, running);
    if (reloading && loaded.kubeconfig_candidates != running.kubeconfig_candidates) {
      check_named_kubeconfig(loaded);
    }
    try {
      if (offered && offered != loaded.cluster_texts)
        loaded = config::with_cluster_texts(flags_, loaded, *offered);
    } catch (const InputError& error) {
      done.cluster_refusal = error.what();
    }
    done.watches_more = watcher_.follow(running.host.root, loaded.footprint.paths);
    services_.client.retarget(cluster::client_options(merge_reloaded(running, loaded).settings));
    done.loaded = std::move(loaded);
  } catch (const std::exception& error) {
    done.loaded = Error{error.what()};
  }
  return done;
}

void SettingsKeeper::finish(Discovery discovery) {
  busy_ = false;
  const Instant now = monotonic_now();
  if (discovery.loaded || !discovery.reloading) discovered_at_ = discovery.began_at;
  if (discovery.reloading) metrics_.count_reload(static_cast<bool>(discovery.loaded));
  offers_weighed_ = std::max(offers_weighed_, discovery.offer);
  if (discovery.loaded) {
    if (offered_ && discovery.offer == offers_)
      set_refusal(cluster_refusal_, discovery.cluster_refusal);
    adopt(std::move(*discovery.loaded), discovery.reloading);
  } else if (discovery.reloading) {
    set_refusal(refusal_, discovery.loaded.error().message);
    log(Severity::Error, "the old settings stay: " + discovery.loaded.error().message);
  } else {
    watch_trouble_.failed("cannot look at the host anew: " + discovery.loaded.error().message, now);
  }
  if (discovery.reloading) ServiceManager::reloaded();

  if (!discovery.watches_more) {
    watch_trouble_.failed(
        fmt::format("the host's files are read every {}, because {}",
                    format_duration(kDiscoveryRetry), discovery.watches_more.error().message),
        now);
  } else if (*discovery.watches_more) {
    discover_soon();
  }
  if (!discovery.loaded || !discovery.watches_more || !settings_.warnings.empty()) {
    retry_timer_.set(now + kDiscoveryRetry);
  }
  start_next();
}

void SettingsKeeper::adopt(config::Settings loaded, bool reloaded) {
  Reloaded merged = merge_reloaded(settings_, std::move(loaded));
  const config::Settings before = std::exchange(settings_, std::move(merged.settings));
  log_new(Severity::Info, before.notes, settings_.notes);
  log_new(Severity::Warning, before.warnings, settings_.warnings);
  log_new(Severity::Warning, before.slips, settings_.slips);
  if (before.footprint.process_folders != settings_.footprint.process_folders) {
    host_changed_at_ = monotonic_now();
  }
  const bool cluster_changed = before.cluster_texts != settings_.cluster_texts;
  if (cluster_changed) {
    log(Severity::Info, "took up a change in the cluster's settings; `barostat status` shows them");
    services_.state.put(store::cluster_copy_file(settings_));
  }
  if (reloaded) {
    for (const auto& key : merged.need_restart) {
      log(Severity::Warning, fmt::format("the change to {} needs a restart", key));
    }
    set_refusal(refusal_, "");
    // What needs a restart has not been seen to work, and may be why the next start fails.
    if (merged.need_restart.empty()) store_as_last_good();
  } else if (!cluster_changed && (before.host != settings_.host ||
                                  before.pressure.thresholds != settings_.pressure.thresholds)) {
    log(Severity::Info, "took up a change in the host's setup; `barostat doctor` shows it");
  }
  on_change_(reloaded || cluster_changed);
}

void SettingsKeeper::set_refusal(std::string& standing, const std::string& refusal) {
  const bool is_news = std::exchange(standing, refusal) != refusal && !refusal.empty();
  metrics_.set_settings_refused(!this->refusal().empty());
  if (is_news) {
    if (&standing == &cluster_refusal_)
      log(Severity::Error, (knows_cluster_ ? "the old settings stay: "
                                           : "observing until the cluster's settings are sound: ") +
                               refusal);
    services_.record_event(
        {.warning = true,
         .reason = "SettingsRefused",
         .message = printable("barostat runs on its last good settings: " + refusal)});
  }
}

void SettingsKeeper::store_as_last_good() {
  services_.state.put(store::last_good_file(flags_, settings_));
}

}  // namespace barostat::daemon
