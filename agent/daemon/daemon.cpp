#include "agent/daemon/daemon.h"

#include <fmt/core.h>
#include <sys/epoll.h>

#include <csignal>

#include "agent/base/clock.h"
#include "agent/base/text.h"
#include "agent/base/version.h"
#include "agent/cluster/client_options.h"
#include "agent/config/given_settings.h"
#include "agent/config/state_folder.h"
#include "agent/daemon/announcer.h"
#include "agent/daemon/event_recorder.h"
#include "agent/daemon/eviction/eviction_manager.h"
#include "agent/daemon/finding_watcher.h"
#include "agent/daemon/forecast/forecaster.h"
#include "agent/daemon/metrics_port.h"
#include "agent/daemon/mode_switch.h"
#include "agent/daemon/node/node_reconciler.h"
#include "agent/daemon/process_setup.h"
#include "agent/daemon/runtime_dir.h"
#include "agent/daemon/service_manager.h"
#include "agent/daemon/settings/settings_keeper.h"
#include "agent/daemon/settings/trial_keeper.h"
#include "agent/policy/round.h"
#include "agent/sampling/report.h"
#include "agent/store/last_good.h"
#include "agent/store/pod_copy.h"

namespace barostat::daemon {
namespace {

// Long enough for a healthy disk, so that a restart does not begin with unknown conditions.
constexpr Duration kFirstReadingsWait = 2s;
constexpr Duration kMetricsPortRetry = 2s;
// It bounds the writes of the summary too.
constexpr Duration kStoryPeriod = 10s;
// For the Node's summary and the state folder to hear of a stop. The guard goes on meanwhile.
constexpr Duration kLongestParting = 2s;
constexpr Duration kPartingPollInterval = 5ms;

// Joins the parts: each round samples, judges, and tells the reconciler and the eviction manager.
class Daemon {
 public:
  Daemon(config::FlagValues flags, StartingSettings start)
      : runtime_dir_(claim_runtime_dir(start.settings.runtime_dir)),
        client_(connect(start)),
        state_files_(loop_, state_writer_, config::state_folder(start.settings), "state folder"),
        runtime_files_(loop_, chores_, start.settings.runtime_dir, "runtime folder"),
        keeper_(services_, metrics_, std::move(flags), std::move(start),
                [this](bool reloaded) { on_settings(reloaded); }) {}

  void run() {
    keeper_.start();
    if (mode() == Mode::Observe) events_.drop_waiting();
    const auto on_term = loop_.on_signal(SIGTERM, [this] { stop(); });
    const auto on_interrupt = loop_.on_signal(SIGINT, [this] { stop(); });
    const auto on_hangup = loop_.on_signal(SIGHUP, [this] { keeper_.reload(); });
    const Fd stall_trigger = sampler_.open_stall_trigger();
    const auto on_stall =
        stall_trigger ? loop_.on_ready(stall_trigger.get(), EPOLLPRI, services_.wake) : nullptr;
    if (const auto locked = lock_memory(); !locked) {
      log(Severity::Info, "memory is not locked: " + locked.error().message);
    }
    sampler_.wait_for_first_readings(kFirstReadingsWait);
    scrape_gate_.allow(settings_.metrics_allow);
    on_metrics_port(open_metrics_port(settings_.metrics_address, metrics_, scrape_gate_));
    run_round();
    if (settings_.reads_cluster) cluster_.start();
    follow_node();
    log(Severity::Info, fmt::format("barostat {} is watching node {} in mode {}; metrics on {}",
                                    version(), client_->node_name(), name_of(mode()),
                                    bound_address(settings_.metrics_address, metrics_port_)));
    loop_.run();
    eviction_.stop();
  }

 private:
  [[nodiscard]] Mode mode() const {
    return keeper_.is_at_a_loss() ? Mode::Observe : mode_switch_.lowered(settings_.mode);
  }

  void stop() {
    if (stops_at_) return;
    stops_at_ = monotonic_now() + kLongestParting;
    // Set first, so that a round that throws does not undo the stop.
    parting_.set(monotonic_now());
    story_due_at_ = {};
    run_round();
    incidents_.save_all();
    eviction_.save_incidents();
    state_files_.retry_now();
  }

  void quit_once_parted() {
    const Instant now = monotonic_now();
    const bool telling = api_trouble_.empty() && reconciler_.summary_pending();
    events_.save();
    if (now >= stops_at_ || !(telling || state_files_.busy() || runtime_files_.busy()))
      return loop_.quit();
    parting_.set(now + kPartingPollInterval);
  }

  std::unique_ptr<client::ApiClient> connect(const StartingSettings& start) {
    client::ClientOptions options = cluster::client_options(start.settings);
    // The kubelet's file may be half written, and after exit status 2 nothing would restart us.
    options.wait_out_bad_kubeconfig = !start.settings.kubeconfig_given || !start.refusal.empty();
    options.on_request = [this](const client::RequestRecord& request) {
      metrics_.count_request(request);
      if (request.link_trouble.empty()) return;
      // The client now reads the Node anew, and that ends the trouble.
      loop_.post([this, trouble = request.link_trouble] { set_api_trouble(trouble); });
    };
    return client::make_client(options);
  }

  void run_round() {
    // Set first, so that a round that throws is not the last.
    next_round_.set(monotonic_now() + 1s);
    round_.pressure_settings = policy::fill_unknown(settings_.pressure, trials_.proven());
    sample_ = &sampler_.sample(round_.pressure_settings);
    const Instant now = monotonic_now();
    state_.facts.discovered_at = keeper_.discovered_at();
    state_.facts.last_addressed = eviction_.pod_cache().last_addressed();
    auto allowed = eviction_.allowed(mode(), reconciler_.report().taints_permitted, now);
    if (held_node_ && !keeper_.knows_cluster()) allowed.kill = false;
    const Duration delay =
        round_.read({.readings = sample_->readings,
                     .now = now,
                     .wall = wall_now(),
                     .allowed = allowed,
                     .proven = trials_.evicting_thresholds(sample_->readings, now)});
    trials_.announce_changes();
    next_round_.set(now + delay);
    sampler_.pace_by(pressure_);

    reconciler_.want(
        {.configured_mode = settings_.host_mode,
         .mode = mode(),
         .taint_keys = settings_.taint_keys,
         .conditions = conditions_to_write(),
         .further_taints = policy::without_untried_deletion(
             settings_.further_taints, pressure_.conditions, round_.evicting().conditions)});
    announcer_.on_pressure(pressure_, now);
    incidents_.step(pressure_, settings_, mode(), now);
    eviction_.step(mode(), *sample_);
    if (now >= story_due_at_) renew_story(now);
    reconciler_.want_summary({.running = !stops_at_,
                              .version = std::string(version()),
                              .mode = std::string(name_of(mode())),
                              .settings_refused = !keeper_.refusal().empty(),
                              .last_action = incidents_.last_action(),
                              .kubelet_eviction = incidents_.kubelets_last_eviction(),
                              .story = story_});
    if (pressure_.wants_discovery) keeper_.discover_now();
    keeper_.step(now);
    if (!seen_node_.empty()) keeper_.confirm();
    if (held_node_ && !awaits_cluster()) loop_.post([this] { release_node(); });
    findings_.step(now);

    metrics_.signals().publish({pressure_, sample_->stall, sample_->kubelet_memory_available,
                                settings_.pressure.stall_threshold_share, mode(),
                                api_trouble_.empty(), sample_->addresses});
    service_manager_.report(status_line(), now);
  }

  void renew_story(Instant now) {
    story_due_at_ = now + kStoryPeriod;
    story_ = tell_story({.settings = settings_,
                         .thresholds = round_.pressure_settings.thresholds,
                         .pressure = pressure_,
                         .refusal = keeper_.refusal(),
                         .trials = trials_.report(now),
                         .findings = findings_.report(),
                         .incidents = incidents_.briefs(),
                         .warned = eviction_.warned()});
  }

  // The pods may yet disprove NetworkUnavailable, and on a slow link they come after the Node.
  [[nodiscard]] PerCondition<policy::ConditionVerdict> conditions_to_write() const {
    auto conditions = pressure_.conditions;
    policy::ConditionVerdict& network = conditions[Condition::Network];
    if (network.status == ConditionStatus::True && !eviction_.pod_cache().listed()) {
      network = {ConditionStatus::Unknown, "BarostatSignalUnknown",
                 "this node's pods are not listed yet, and " + network.message};
    }
    return conditions;
  }

  void follow_node() {
    node_watch_.submit([this] {
      client_->follow_node(
          {.on_node = [this](const auto& node) { loop_.post([this, node] { on_node(node); }); },
           .on_failure =
               [this](const auto& error) {
                 loop_.post([this, error] { set_api_trouble(error.message); });
               }});
    });
  }

  void set_api_trouble(const std::string& trouble) {
    api_trouble_ = trouble;
    if (trouble.empty()) {
      api_log_.recovered("the cluster is in reach again");
    } else {
      api_log_.failed("waiting for the cluster: " + trouble, monotonic_now());
    }
    events_.set_connected(trouble.empty());
  }

  // The first Node is held back until the cluster's settings are known, as they may lower the mode.
  [[nodiscard]] bool awaits_cluster() const {
    return seen_node_.empty() && (cluster_.awaits_answer() || keeper_.weighs_offer());
  }

  void release_node() {
    if (held_node_) on_node(std::exchange(held_node_, std::nullopt));
  }

  void on_cluster_news() {
    if (auto texts = cluster_.texts()) keeper_.offer(std::move(*texts));
    story_due_at_ = {};
    services_.wake();
  }

  void on_node(const std::optional<Node>& node) {
    if (node) cluster_.set_labels(node->labels);
    held_node_ = awaits_cluster() ? node : std::nullopt;
    if (held_node_) return;
    bool news = api_trouble_.empty() != node.has_value();
    if (node) {
      news |= read_mode(*node);
      incidents_.on_node(*node);
      for (const Condition condition : kConditions) {
        state_.facts.kubelet_agrees[condition] = policy::raised_by_kubelet(*node, condition);
      }
      const std::string before = std::exchange(seen_node_, node->name);
      if (before.empty()) adopt(*node);
      if (!before.empty() && before != node->name) {
        log(Severity::Warning,
            fmt::format("this node is now {0}, and no longer {1}. If that Node stays, run "
                        "`barostat clear --node {1}`",
                        node->name, before));
        reconciler_.on_node(std::nullopt);
      }
    }
    set_api_trouble(node
                        ? ""
                        : fmt::format("it has no Node named {}; if this node goes by another name, "
                                      "give --node-name",
                                      in_quotes(client_->node_name())));
    if (news) run_round();
    reconciler_.on_node(node);
  }

  void adopt(const Node& node) {
    PerCondition<std::optional<policy::ConditionVerdict>> adopted;
    for (const Condition condition : kConditions) {
      const NodeCondition* found = find_condition(node, own_condition_type(condition));
      if (found == nullptr) continue;
      if (found->reason == policy::kMisreadReason) state_.why_misread = found->message;
      if (found->status != ConditionStatus::True) continue;
      const policy::ConditionVerdict verdict{found->status, found->reason, found->message};
      adopted[condition] = verdict;
      const WallTime since = parse_timestamp(found->last_transition_time).value_or(wall_now());
      const bool lasted =
          wall_now() - since - policy::kSeenByKubelet > settings_.pressure.transition_period;
      state_ = policy::adopt_raised(state_, condition, verdict, monotonic_now(), lasted);
    }
    announcer_.on_first_node(adopted);
  }

  bool read_mode(const Node& node) {
    const bool changed = mode_switch_.read(node, settings_.mode);
    if (changed && mode() == Mode::Observe) events_.drop_waiting();
    return changed;
  }

  // The watch has missed it. This Node may in turn be older than the watch's next, so it can only
  // lower the mode.
  void heed_node(const Node& node) {
    if (!mode_switch_.would_be_lowered_by(node)) return;
    read_mode(node);
    client_->reconnect();
    run_round();
  }

  void on_settings(bool reloaded) {
    // What the CNI probe found was found elsewhere.
    if (std::exchange(layout_, settings_.host) != settings_.host) {
      state_.network_down_since.reset();
    }
    sampler_.set_layout(settings_.host);
    story_due_at_ = {};
    eviction_.configure(settings_);
    scrape_gate_.allow(settings_.metrics_allow);
    if (mode() == Mode::Observe) events_.drop_waiting();
    run_round();
    if (!reloaded) return;
    reconciler_.recheck_route();
    log(Severity::Info, fmt::format("reloaded the settings; the mode is {}", name_of(mode())));
  }

  void retry_metrics_port() {
    chores_.submit(
        loop_,
        [this, address = settings_.metrics_address] {
          return open_metrics_port(address, metrics_, scrape_gate_);
        },
        [this](const Result<MetricsPort>& port) { on_metrics_port(port); });
  }

  void on_metrics_port(const Result<MetricsPort>& port) {
    if (port) {
      metrics_port_ = *port;
      metrics_log_.recovered("serving metrics on " + settings_.metrics_address);
    } else {
      metrics_log_.failed(port.error().message, monotonic_now());
      metrics_retry_.set(monotonic_now() + kMetricsPortRetry);
    }
  }

  [[nodiscard]] std::string status_line() const {
    std::vector<std::string> raised;
    for (const Condition condition : kConditions) {
      if (pressure_.conditions[condition].status == ConditionStatus::True) {
        raised.emplace_back(name_of(condition));
      }
    }
    return fmt::format("{}; mode {}; {}{}", raised.empty() ? "No pressure" : join(raised, ", "),
                       name_of(mode()),
                       api_trouble_.empty() ? "taint route " + reconciler_.report().route
                                            : "waiting for the cluster",
                       keeper_.refusal().empty() ? "" : "; on the last good settings");
  }

  [[nodiscard]] Json describe() const {
    config::Settings in_force = settings_;
    in_force.pressure = round_.pressure_settings;
    Json status = sampling::pressure_report(in_force, *sample_, pressure_);
    status.at("version") = version();
    status.at("node") = client_->node_name();
    status.at("mode") = name_of(mode());
    status.at("configuredMode") = name_of(settings_.mode);
    status.at("apiReachable") = api_trouble_.empty();
    status.at("apiTrouble") = api_trouble_.empty() ? Json() : Json(api_trouble_);
    status.at("settingsRefused") = keeper_.refusal().empty() ? Json() : Json(keeper_.refusal());
    status.at("settings") = config::given_report(settings_.given);
    status.at("clusterSettingsTrouble") = text_or_null(cluster_.trouble());
    Json& warnings = status.at("warnings") = Json::array();
    for (const std::string& warning : settings_.warnings) warnings.push_back(warning);
    if (!mode_switch_.slip().empty()) warnings.push_back(mode_switch_.slip());
    status.at("trials") = trials_.report(monotonic_now());
    status.at("taints") = taint_report(reconciler_.report());
    status.at("decisions") = eviction_.recent_decisions();
    status.at("leaks") = eviction_.forecaster().leaks();
    status.at("limitWarnings") = eviction_.limit_warnings();
    status.at("findings") = findings_.report();
    status.at("lastIncident") = incidents_.last_incident();
    status.at("stateDir") = state_files_.folder();
    status.at("stateTrouble") = text_or_null(state_files_.trouble());
    return status;
  }

  Fd runtime_dir_;
  EventLoop loop_;
  Metrics metrics_;
  std::unique_ptr<client::ApiClient> client_;
  std::string api_trouble_ = "not contacted yet";
  std::string seen_node_;  // its name
  std::optional<Node> held_node_;
  std::string story_;
  Instant story_due_at_;
  TroubleLog api_log_;
  Worker chores_{"chores"};
  Worker state_writer_{"state"};

  Timer next_round_{loop_, [this] { run_round(); }};
  FolderStore state_files_;
  FolderStore runtime_files_;
  EventRecorder events_{loop_, *client_, state_files_};
  Services services_{.loop = loop_,
                     .client = *client_,
                     .registry = metrics_.registry(),
                     .state = state_files_,
                     .runtime = runtime_files_,
                     .record_event =
                         [this](client::Event event) {
                           if (mode() != Mode::Observe) events_.record(std::move(event));
                         },
                     .wake = [this] { next_round_.set(monotonic_now()); },
                     .heed_node = [this](const Node& node) { heed_node(node); }};
  SettingsKeeper keeper_;
  const config::Settings& settings_ = keeper_.settings();
  ClusterFollower cluster_{services_, [this] { on_cluster_news(); }};
  policy::Round round_;
  policy::PressureState& state_ = round_.pressure_state();
  const policy::Pressure& pressure_ = round_.pressure();
  probes::HostLayout layout_ = settings_.host;
  ModeSwitch mode_switch_{services_};
  TrialKeeper trials_{services_, round_};
  sampling::Sampler sampler_{settings_.host, [this] { loop_.post(services_.wake); }};
  const sampling::HostSample* sample_ = nullptr;
  Announcer announcer_{services_.record_event};
  NodeReconciler reconciler_{
      services_, !trials_.is_first_start() || store::has_pod_copy(settings_.runtime_dir)};
  IncidentRecorder incidents_{
      services_, [this](Signal signal) { return eviction_.forecaster().consumers(signal); }};
  EvictionManager eviction_{services_, settings_, round_, incidents_};
  FindingWatcher findings_{services_, settings_, pressure_, eviction_.pod_cache()};

  ServiceManager service_manager_;
  StatusSocket status_socket_{loop_, runtime_dir_, [this] { return describe(); }};
  TopSocket top_socket_{loop_, chores_, runtime_dir_,
                        [this](std::string_view question, Reply reply) {
                          const auto resource = parse_resource(question);
                          resource ? eviction_.describe_top(*resource, std::move(reply))
                                   : findings_.answer(question, reply);
                        }};
  std::optional<Instant> stops_at_;
  Timer parting_{loop_, [this] { quit_once_parted(); }};
  ScrapeGate scrape_gate_;
  MetricsPort metrics_port_;
  TroubleLog metrics_log_;
  Timer metrics_retry_{loop_, [this] { retry_metrics_port(); }};
  Worker node_watch_{"node-watch"};
};

// Only a service has a state folder named for it. Whoever starts the daemon by hand sees the error.
Daemon* start_daemon(const config::FlagValues& flags) {
  try {
    config::Settings own = config::load_settings(flags);
    const std::string folder = config::state_folder(own);
    return new Daemon(flags, {store::with_cluster_copy(flags, std::move(own), folder)});
  } catch (const InputError& refusal) {
    const std::string folder = config::named_state_folder(flags);
    if (folder.empty()) throw;
    auto last_good = store::load_last_good(flags, folder);
    if (!last_good) throw;
    return new Daemon(flags, {std::move(*last_good), refusal.what()});
  }
}

}  // namespace

void run_daemon(const config::FlagValues& flags) {
  prepare_process();
  // Never destroyed: a thread may be stuck on a dead mount, and all state survives a crash anyway.
  static Daemon* const instance = start_daemon(flags);
  start_log_thread();
  instance->run();
  ServiceManager::stopping();
  log(Severity::Info,
      "stopping; conditions and taints stay on the Node (`barostat clear` removes them)");
  flush_log();
  std::_Exit(0);
}

}  // namespace barostat::daemon
