#include "agent/daemon/node/node_reconciler.h"

#include <fmt/core.h>

#include <algorithm>

#include "agent/base/clock.h"
#include "agent/cluster/permissions.h"
#include "agent/cluster/writes.h"
#include "agent/daemon/journal.h"
#include "agent/daemon/node/network_contest.h"
#include "agent/daemon/node/node_view.h"
#include "agent/daemon/node/route_schedule.h"
#include "agent/daemon/node/taint_reporter.h"
#include "agent/daemon/worker.h"
#include "agent/policy/node/fleet.h"

namespace barostat::daemon {
namespace {

using client::ApiResult;
using client::Failure;

// Longer than a first sample may take, so that a restart does not publish a passing Unknown.
constexpr Duration kStartUpQuiet = 6s;
// The controller manager adds a taint some 20 ms after its condition.
constexpr Duration kTaintPatience = 2s;
// A writer that undoes ours gets this many answers at once, then one a second.
constexpr int kWriteBurst = 12;
constexpr Duration kWriteInterval = 1s;
constexpr Duration kLongestRestatementWait = 20s;
// After so many conflicts in a row, a short random pause breaks the step with the other writer.
constexpr int kConflictsAtOnce = 20;

// One kind of request, with its own back-off: a refused taint must not hold up the conditions.
struct RequestLane {
  std::string_view action;
  BackOff pace{250ms, 10s, with_jitter};
  TroubleLog trouble;
  int conflicts = 0;
};

}  // namespace

class NodeReconciler::Impl {
 public:
  Impl(const Services& services, bool has_run_before)
      : services_(services),
        reporter_(services),
        may_have_written_(has_run_before),
        timer_(services.loop, [this] { step(); }) {}

  void want(const DesiredState& desired) {
    if (wanted_ == desired) return;
    if (desired.mode != Mode::Observe) cleared_ = false;
    may_have_written_ |= desired.configured_mode != Mode::Observe;
    wanted_ = desired;
    writes_paid_until_ = {};
    step();
  }

  void want_summary(const Summary& summary) {
    if (summary_ == summary) return;
    summary_ = summary;
    summaries_.pace.reset();
    step();
  }

  [[nodiscard]] bool summary_pending() const { return summary_pending_; }

  void on_node(const std::optional<Node>& node) {
    const bool nudged =
        node && node->annotations.contains(std::string(cluster::kRecheckAnnotation));
    if (nudged && !nudged_) schedule_.ask_now();
    nudged_ = nudged;
    view_.on_watch(node, monotonic_now());
    step();
  }

  void recheck_route() {
    schedule_.ask_now();
    step();
  }

  [[nodiscard]] const TaintReport& report() const { return reporter_.report(); }

 private:
  // Makes at most one request, from the newest Node and the newest wish; its reply leads back here.
  void step() {
    wake_at_.reset();
    summary_pending_ = update_pending_ = false;
    if (!view_.node()) {
      reporter_.node_is_gone();
    } else if (wanted_) {
      reconcile(*view_.node(), *wanted_, monotonic_now());
    }
    wake_at_ ? timer_.set(*wake_at_) : timer_.cancel();
  }

  void reconcile(const Node& node, const DesiredState& wanted, Instant now) {
    if (const auto identity = std::pair(node.uid, node.kubelet_version); identity != identity_) {
      identity_ = identity;
      schedule_.ask_now();
    }
    if (!first_step_) first_step_ = now;
    policy::NodeSituation situation{.node = node,
                                    .wanted = wanted,
                                    .permissions = permissions_,
                                    .now = wall_now(),
                                    .just_started = !due(*first_step_ + kStartUpQuiet, now),
                                    .may_renew_hold = may_renew_hold_};
    const bool observing = wanted.mode == Mode::Observe;
    const bool network_down = situation.status(Condition::Network) == ConditionStatus::True;
    if (contest_.update(node, network_down && !observing, now)) {
      reporter_.network_condition_undone(node, contest_.yields_until() - now);
    }
    situation.yield_network = !due(contest_.yields_until(), now);
    // A daemon that only observes asks nothing of the cluster, unless there is something to take
    // back.
    cleared_ |= wanted.configured_mode == Mode::Observe && !permissions_ && !busy_ &&
                !(may_have_written_ && policy::has_own_conditions(node));
    if (!cleared_) act(situation, now);
    write_summary(situation, now);
    reporter_.update(situation);
  }

  // A daemon that is configured to observe takes back what it can no longer keep true.
  [[nodiscard]] std::optional<std::string> summary_to_write(
      const policy::NodeSituation& situation) const {
    if (!summary_ || !permissions_ || !permissions_->conditions) return std::nullopt;
    if (situation.wanted.configured_mode == Mode::Observe) {
      return summary_is_ours_ ? std::optional("") : std::nullopt;
    }
    Summary summary = *summary_;
    summary.route = name_of(situation.route());
    return policy::plan_summary(situation.node, summary);
  }

  // Last of all, since it protects nothing. Whoever undoes it is answered ever more slowly.
  void write_summary(const policy::NodeSituation& situation, Instant now) {
    summary_is_ours_ = situation.wanted.configured_mode != Mode::Observe ||
                       (summary_is_ours_ && (busy_ || summary_on(situation.node)));
    const auto text = summary_to_write(situation);
    summary_pending_ = text.has_value();
    if (!text || busy_ || (update_pending_ && summary_ && summary_->running)) return;
    if (std::exchange(last_summary_text_, *text) != *text) summary_writes_.reset();
    if (!due(std::max(summaries_.pace.not_before(), summary_writes_.not_before()), now)) return;
    summary_writes_.delay(now);
    request(summaries_, [text](client::ApiClient& client) {
      return cluster::write_conditions(client, {.summary = text}, "");
    });
  }

  void act(const policy::NodeSituation& situation, Instant now) {
    const bool clearing = situation.wanted.mode == Mode::Observe;
    watch_for_missing_taints(situation, clearing, now);
    if (busy_) return;
    const bool route_due = due(schedule_.due_at(), now);
    if (!permissions_ && route_due) return renew_permissions(situation, now);
    if (clearing && !permissions_) return;

    const auto doubt = view_.doubted_at();
    if (doubt && due(std::max(*doubt, reads_.pace.not_before()), now)) {
      return request(reads_, [](client::ApiClient& client) { return client.get_node(); });
    }
    const policy::NodeUpdate plan =
        clearing ? policy::plan_clearing(situation.node, *permissions_, situation.now)
                 : policy::plan_update(situation);
    update_pending_ = !plan.empty();
    const bool only_restates =
        !clearing && !may_renew_hold_ && policy::only_restates(plan, situation.node);
    if (!plan.empty() && (!only_restates || due(restatements_.not_before(), now)) &&
        write(plan, situation.node.resource_version, now)) {
      if (only_restates) pace_restatements(now);
      return;
    }
    if (route_due) return renew_permissions(situation, now);
    if (clearing && plan.empty()) cleared_ = true;
    const auto heartbeat = policy::next_heartbeat(situation.node, situation.now);
    if (heartbeat && *heartbeat > Duration{}) wake_by(now + *heartbeat);
  }

  // A reason, or a reading that comes and goes, can change at every sample.
  void pace_restatements(Instant now) {
    if (now > restatements_.not_before() + kLongestRestatementWait) restatements_.reset();
    restatements_.delay(now);
  }

  // A new taint goes first, since it is what protects the node; a lifted one goes last, so that a
  // run that is killed in between does not find its condition raised and put it back.
  bool write(const policy::NodeUpdate& plan, const std::string& version, Instant now) {
    if (!due(writes_paid_until_ - kWriteInterval * kWriteBurst, now)) return false;
    const bool conditions = !plan.conditions.empty() && due(conditions_.pace.not_before(), now);
    const bool taints = plan.taints && due(taints_.pace.not_before(), now);
    if (taints && (plan.adds_taint || !conditions)) {
      request(taints_, [list = *plan.taints, version](client::ApiClient& client) {
        return cluster::write_taints(client, list, version);
      });
    } else if (conditions) {
      may_renew_hold_ = false;
      request(conditions_, [changes = plan.conditions, version](client::ApiClient& client) {
        return cluster::write_conditions(client, changes, version);
      });
    }
    return taints || conditions;
  }

  void watch_for_missing_taints(const policy::NodeSituation& situation, bool clearing,
                                Instant now) {
    bool missing = false;
    Duration patience = kTaintPatience;
    for (const auto& [taint, condition] : policy::wanted_taints(situation)) {
      if (clearing || policy::has_taint(situation.node.taints, taint)) continue;
      if (condition == Condition::Network && situation.yield_network) continue;
      missing = true;
      const bool not_held = situation.route() == policy::TaintRoute::StandardHeld &&
                            condition != Condition::Network &&
                            !policy::is_true(situation.node, name_of(condition));
      if (not_held || situation.route() == policy::TaintRoute::NonePermitted) patience = {};
    }
    schedule_.set_taint_missing(missing, patience, now);
  }

  void renew_permissions(const policy::NodeSituation& situation, Instant now) {
    schedule_.on_request(now);
    busy_ = true;
    worker_.submit(
        services_.loop,
        [&client = services_.client, node = situation.node] {
          return cluster::ask_permissions(client, node);
        },
        [this](const ApiResult<policy::NodePermissions>& answer) { on_permissions(answer); });
  }

  void on_permissions(const ApiResult<policy::NodePermissions>& answer) {
    busy_ = false;
    if (answer) {
      if (permissions_ != *answer) {
        conditions_.pace.reset();
        taints_.pace.reset();
      }
      permissions_ = *answer;
      may_renew_hold_ = true;
      schedule_.on_answer();
      route_trouble_.recovered("the taint route is known again");
    } else {
      const Instant now = monotonic_now();
      schedule_.on_failure(now, answer.error().retry_after.value_or(Duration{}));
      route_trouble_.failed("cannot look for the taint route: " + answer.error().message, now);
    }
    step();
  }

  template <class Call>
  void request(RequestLane& lane, Call call) {
    busy_ = true;
    view_.on_request();
    worker_.submit(
        services_.loop,
        [&client = services_.client, call] {
          ApiResult<Node> reply = call(client);
          const bool conflict = !reply && reply.error().failure == Failure::Conflict;
          return std::pair(conflict ? client.get_node() : std::move(reply), conflict);
        },
        [this, &lane](std::pair<ApiResult<Node>, bool> outcome) {
          on_reply(lane, std::move(outcome.first), outcome.second);
        });
  }

  // After a conflict, `reply` is the Node as it was read again.
  void on_reply(RequestLane& lane, ApiResult<Node> reply, bool conflict) {
    busy_ = false;
    const Instant now = monotonic_now();
    if (!reply) {
      const client::ApiError& error = reply.error();
      if (cluster::is_refusal(error)) schedule_.suspect();
      lane.pace.delay(now, error.retry_after.value_or(Duration{}));
      lane.trouble.failed(fmt::format("cannot {}: {}", lane.action, error.message), now);
      return step();
    }
    services_.loop.post([this, node = *reply] { services_.heed_node(node); });
    view_.on_reply(std::move(*reply));
    lane.pace.reset();
    if (!conflict) {
      lane.conflicts = 0;
      lane.trouble.recovered(fmt::format("can {} again", lane.action));
      writes_paid_until_ = std::max(writes_paid_until_, now) + kWriteInterval;
    } else if (++lane.conflicts % kConflictsAtOnce == 0) {
      lane.pace.delay(now);
    }
    step();
  }

  // If it is not yet time, the next step comes no later than that.
  bool due(Instant when, Instant now) {
    if (when > now) wake_by(when);
    return when <= now;
  }

  void wake_by(Instant when) { wake_at_ = std::min(wake_at_.value_or(when), when); }

  Services services_;
  TaintReporter reporter_;
  std::optional<DesiredState> wanted_;
  NodeView view_;
  std::pair<std::string, std::string> identity_;  // the Node's UID and kubelet version
  std::optional<Instant> first_step_;

  std::optional<policy::NodePermissions> permissions_;
  RouteSchedule schedule_;
  TroubleLog route_trouble_;
  bool nudged_ = false;
  bool may_renew_hold_ = false;

  bool busy_ = false;
  bool may_have_written_;  // otherwise, what is on the Node is another daemon's
  bool cleared_ = false;   // since the mode fell to observe
  RequestLane conditions_{"write the Node's conditions"};
  RequestLane taints_{"write the Node's taints"};
  RequestLane reads_{"read the Node"};
  RequestLane summaries_{"write the Node's summary"};
  std::optional<Summary> summary_;
  std::string last_summary_text_;
  BackOff summary_writes_{1s, 5min, with_jitter};  // of one text
  bool summary_is_ours_ = true;  // once it has been taken back, a new one is another daemon's
  bool summary_pending_ = false;
  bool update_pending_ = false;
  Instant writes_paid_until_;
  BackOff restatements_{500ms, kLongestRestatementWait};
  NetworkContest contest_;

  std::optional<Instant> wake_at_;
  Timer timer_;
  Worker worker_{"node-writes"};
};

NodeReconciler::NodeReconciler(const Services& services, bool has_run_before)
    : impl_(std::make_unique<Impl>(services, has_run_before)) {}
NodeReconciler::~NodeReconciler() = default;

void NodeReconciler::want(const DesiredState& desired) { impl_->want(desired); }
void NodeReconciler::want_summary(const Summary& summary) { impl_->want_summary(summary); }
bool NodeReconciler::summary_pending() const { return impl_->summary_pending(); }
void NodeReconciler::on_node(const std::optional<Node>& node) { impl_->on_node(node); }
void NodeReconciler::recheck_route() { impl_->recheck_route(); }
const TaintReport& NodeReconciler::report() const { return impl_->report(); }

}  // namespace barostat::daemon
