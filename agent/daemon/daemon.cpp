#include "agent/daemon/daemon.h"

#include <fmt/core.h>
#include <sys/epoll.h>

#include <csignal>

#include "agent/base/clock.h"
#include "agent/base/text.h"
#include "agent/base/version.h"
#include "agent/daemon/announcer.h"
#include "agent/daemon/client_options.h"
#include "agent/daemon/event_recorder.h"
#include "agent/daemon/eviction/eviction_manager.h"
#include "agent/daemon/marks/node_reconciler.h"
#include "agent/daemon/metrics_port.h"
#include "agent/daemon/process_setup.h"
#include "agent/daemon/reload.h"
#include "agent/daemon/report.h"
#include "agent/daemon/runtime_dir.h"
#include "agent/daemon/service_manager.h"
#include "agent/policy/pacing.h"
#include "agent/policy/pressure.h"

namespace barostat::daemon {
namespace {

// Long enough for a healthy disk, so that a restart does not begin with unknown conditions.
constexpr Duration kFirstReadingsWait = 2s;
constexpr Duration kMetricsPortRetry = 2s;
// At boot the kubelet, whose command line tells its settings, may start after us.
constexpr Duration kSecondLookAtKubelet = 1min;

using SettingsLoader = std::function<config::Settings()>;

client::ClientOptions daemon_client_options(const config::Settings& settings, Metrics& metrics) {
  client::ClientOptions options = client_options(settings);
  // The kubelet's file may be half written, and after exit status 2 nothing would restart us.
  options.wait_out_bad_kubeconfig = !settings.kubeconfig_given;
  options.on_request = [&metrics](const auto& request) { metrics.count_request(request); };
  return options;
}

// Joins the parts: each round samples, judges, and tells the reconciler and the eviction manager.
class Daemon {
 public:
  Daemon(config::Settings settings, SettingsLoader load_settings)
      : load_settings_(std::move(load_settings)), settings_(std::move(settings)) {}

  void run() {
    for (const auto& note : settings_.notes) log(Severity::Info, note);
    const auto on_term = loop_.on_signal(SIGTERM, [this] { loop_.quit(); });
    const auto on_interrupt = loop_.on_signal(SIGINT, [this] { loop_.quit(); });
    const auto on_hangup = loop_.on_signal(SIGHUP, [this] { reload(true); });
    const Fd stall_trigger = sampler_.open_stall_trigger();
    const auto on_stall =
        stall_trigger ? loop_.on_ready(stall_trigger.get(), EPOLLPRI, services_.wake) : nullptr;
    if (const auto locked = lock_memory(); !locked) {
      log(Severity::Info, "memory is not locked: " + locked.error().message);
    }
    sampler_.wait_for_first_readings(kFirstReadingsWait);
    on_metrics_port(open_metrics_port(settings_.metrics_address, metrics_));
    run_round();
    follow_node();
    second_look_.set(monotonic_now() + kSecondLookAtKubelet);
    log(Severity::Info, fmt::format("barostat {} is watching node {} in mode {}; metrics on {}",
                                    version(), client_->node_name(), name_of(mode()),
                                    bound_address(settings_.metrics_address, metrics_port_)));
    loop_.run();
    eviction_.stop();
  }

 private:
  [[nodiscard]] Mode mode() const {
    return std::min(settings_.mode, annotated_mode_.value_or(Mode::Evict));
  }

  void run_round() {
    // Set first, so that a round that throws is not the last.
    next_round_.set(monotonic_now() + 1s);
    sample_ = &sampler_.sample(settings_.pressure);
    const Instant now = monotonic_now();
    for (const Condition condition : kConditions) {
      state_.conditions[condition].cause_has_left = eviction_.cause_has_left(condition);
    }
    auto step = policy::judge_pressure(settings_.pressure, state_, sample_->readings, now);
    state_ = std::move(step.state);
    pressure_ = std::move(step.pressure);
    next_round_.set(now + policy::next_sample_delay(pressure_));
    sampler_.pace_by(pressure_);

    reconciler_.want({.configured_mode = settings_.mode,
                      .mode = mode(),
                      .taint_keys = settings_.taint_keys,
                      .conditions = pressure_.conditions,
                      .further_taints = settings_.further_taints,
                      .local_client = !settings_.local_dir.empty()});
    announcer_.on_pressure(pressure_, now);
    eviction_.step(pressure_, mode(), reconciler_.report().taints_permitted, now);

    metrics_.signals().publish({pressure_, sample_->stall, sample_->kubelet_memory_available,
                                settings_.pressure.stall_threshold_share, mode(),
                                api_trouble_.empty(), sample_->addresses});
    service_manager_.report(status_line(), now);
  }

  void follow_node() {
    node_watch_.submit([this] {
      client_->follow_node(
          {.on_node = [this](const auto& node) { loop_.post([this, node] { on_node(node); }); },
           .on_failure =
               [this](const auto& error) {
                 loop_.post([this, error] { on_api_failure(error); });
               }});
    });
  }

  void on_api_failure(const client::ApiError& error) {
    waited_for_credential_ |= error.failure == client::Failure::NoCredential;
    set_api_trouble(error.message);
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

  void on_node(const std::optional<Node>& node) {
    bool news = api_trouble_.empty() != node.has_value();
    if (node) {
      news |= read_mode_annotation(*node);
      if (!std::exchange(node_seen_, true)) adopt(*node);
      // The node has joined since we started, so there is more to discover now.
      if (std::exchange(waited_for_credential_, false)) reload(false);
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
      if (found == nullptr || found->status != ConditionStatus::True) continue;
      const policy::ConditionVerdict verdict{found->status, found->reason, found->message};
      adopted[condition] = verdict;
      state_ = policy::adopt_raised(state_, condition, verdict, monotonic_now());
    }
    announcer_.on_first_node(adopted);
  }

  // Returns whether the mode that it asks for has changed.
  bool read_mode_annotation(const Node& node) {
    const auto found = node.annotations.find(std::string(kModeAnnotation));
    const std::string text = found == node.annotations.end() ? "" : found->second;
    const std::optional<Mode> asked = parse_mode(lower_case(trim(text)));
    if (std::exchange(mode_annotation_, text) != text && !asked && !text.empty()) {
      log(Severity::Warning,
          fmt::format("the annotation {}={} is ignored; write observe, taint or evict",
                      kModeAnnotation, in_quotes(text)));
    }
    if (std::exchange(annotated_mode_, asked) == asked) return false;
    log(Severity::Info, fmt::format("the mode is {}: the annotation {} {}", name_of(mode()),
                                    kModeAnnotation, asked ? "is " + text : "no longer applies"));
    if (mode() == Mode::Observe) events_.drop_waiting();
    chores_.submit([folder = settings_.runtime_dir, asked] {
      if (const auto stored = store_annotated_mode(folder, asked); !stored) {
        log(Severity::Warning, "cannot keep the annotated mode: " + stored.error().message);
      }
    });
    return true;
  }

  void reload(bool asked_for) {
    if (asked_for) ServiceManager::reloading();
    chores_.submit(
        loop_, [this] { return try_loading(load_settings_); },
        [this, asked_for](Result<config::Settings> loaded) {
          if (loaded) apply(std::move(*loaded), asked_for);
          if (!loaded) log(Severity::Error, "the old settings stay: " + loaded.error().message);
          if (!asked_for) return;
          metrics_.count_reload(static_cast<bool>(loaded));
          ServiceManager::reloaded();
        });
  }

  void apply(config::Settings loaded, bool asked_for) {
    const Reloaded reloaded = merge_reloaded(settings_, std::move(loaded));
    settings_ = reloaded.settings;
    for (const auto& note : reloaded.new_notes) log(Severity::Info, note);
    sampler_.set_layout(settings_.host);
    eviction_.configure(settings_);
    if (mode() == Mode::Observe) events_.drop_waiting();
    run_round();
    if (!asked_for) return;
    for (const auto& key : reloaded.need_restart) {
      log(Severity::Warning, fmt::format("the change to {} needs a restart", key));
    }
    reconciler_.recheck_route();
    log(Severity::Info, fmt::format("reloaded the settings; the mode is {}", name_of(mode())));
  }

  void retry_metrics_port() {
    chores_.submit(
        loop_,
        [this, address = settings_.metrics_address] {
          return open_metrics_port(address, metrics_);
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
    return fmt::format("{}; mode {}; {}", raised.empty() ? "No pressure" : join(raised, ", "),
                       name_of(mode()),
                       api_trouble_.empty() ? "taint route " + reconciler_.report().route
                                            : "waiting for the cluster");
  }

  [[nodiscard]] Json describe() const {
    Json status = pressure_report(settings_, *sample_, pressure_);
    status.at("version") = version();
    status.at("node") = client_->node_name();
    status.at("mode") = name_of(mode());
    status.at("configuredMode") = name_of(settings_.mode);
    status.at("apiReachable") = api_trouble_.empty();
    status.at("apiTrouble") = api_trouble_.empty() ? Json() : Json(api_trouble_);
    status.at("taints") = taint_report(reconciler_.report());
    status.at("decisions") = eviction_.recent_decisions();
    return status;
  }

  SettingsLoader load_settings_;
  config::Settings settings_;
  Fd runtime_dir_ = claim_runtime_dir(settings_.runtime_dir);
  std::optional<Mode> annotated_mode_ = load_annotated_mode(settings_.runtime_dir);
  std::string mode_annotation_;

  EventLoop loop_;
  Metrics metrics_;
  std::unique_ptr<client::ApiClient> client_ =
      client::make_client(daemon_client_options(settings_, metrics_));
  std::string api_trouble_ = "not contacted yet";
  bool node_seen_ = false;
  bool waited_for_credential_ = false;
  TroubleLog api_log_;

  Timer next_round_{loop_, [this] { run_round(); }};
  EventRecorder events_{loop_, *client_};
  Services services_{.loop = loop_,
                     .client = *client_,
                     .registry = metrics_.registry(),
                     .record_event =
                         [this](client::Event event) {
                           if (mode() != Mode::Observe) events_.record(std::move(event));
                         },
                     .wake = [this] { next_round_.set(monotonic_now()); }};
  Sampler sampler_{settings_.host, [this] { loop_.post(services_.wake); }};
  const HostSample* sample_ = nullptr;
  policy::PressureState state_;
  policy::Pressure pressure_;
  Announcer announcer_{services_.record_event};
  NodeReconciler reconciler_{services_};
  EvictionManager eviction_{services_, settings_};

  ServiceManager service_manager_;
  StatusSocket status_socket_{loop_, runtime_dir_, [this] { return describe(); }};
  MetricsPort metrics_port_;
  TroubleLog metrics_log_;
  Timer metrics_retry_{loop_, [this] { retry_metrics_port(); }};
  Timer second_look_{loop_, [this] { reload(false); }};
  Worker chores_{"chores"};
  Worker node_watch_{"node-watch"};
};

}  // namespace

void run_daemon(const SettingsLoader& load_settings) {
  prepare_process();
  config::Settings settings = load_settings();
  start_log_thread();
  // Never destroyed: a thread may be stuck on a dead mount, and all state survives a crash anyway.
  static auto* const instance = new Daemon(std::move(settings), load_settings);
  instance->run();
  ServiceManager::stopping();
  log(Severity::Info,
      "stopping; conditions and taints stay on the Node (`barostat clear` removes them)");
  flush_log();
  std::_Exit(0);
}

}  // namespace barostat::daemon
