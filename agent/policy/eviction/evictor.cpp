#include "agent/policy/eviction/evictor.h"

#include <algorithm>

#include "agent/policy/eviction/explanation.h"

namespace barostat::policy {
namespace {

constexpr Duration kListLag = 2s;              // for a deletion to show in the list of pods
constexpr Duration kFollowUpLifetime = 10min;  // a pod that runs on for longer is left in peace
constexpr Duration kFailedKillLifetime = 10s;  // others may be chosen meanwhile

// Never zero, which would delete the pod without waiting for its containers. The kubelet ignores a
// second, shorter grace, so this is the only one.
std::chrono::seconds grace_for(const Pod& pod, const Shortage& shortage,
                               const EvictionSettings& settings) {
  const auto cap =
      settings.max_pod_grace || shortage.hard ? settings.max_pod_grace : settings.max_soft_grace;
  const Duration time = std::min(shortage.until_floor, cap.value_or(kPlentyOfTime));
  const auto grace = std::min(pod.grace, std::chrono::floor<std::chrono::seconds>(time));
  return shortage.emergency == Emergency::None ? std::max<std::chrono::seconds>(grace, 1s) : 1s;
}

// A victim has gone when an eighth of it is left: the sandbox stays, and logs.
Amount may_keep(const Action& action) {
  Amount due = action.use.size();
  if (action.method == Method::Kill) {
    // Of a service only one process goes, of a size that is not known here.
    due = action.consumer.kind == Kind::Service ? Amount() : due - action.use.outlives_kill;
    if (!action.container.empty()) due = std::min(due, action.use.containers.at(action.container));
  }
  return action.use.size() - due + due / 8;
}

// The kernel frees memory at once, but the runtime removes a writable layer some time later.
bool has_shown(const Evictor::Reclaim& reclaim, Instant now) {
  const bool on_disk = condition_of(reclaim.action.shortage.signal) == Condition::Disk;
  return reclaim.came_at && now >= *reclaim.came_at + (on_disk ? 15s : 1s);
}

std::string name_of_cause(const Choice& choice) {
  return choice.cause ? consumer_name(choice.cause->id, choice.cause->pod()) : "";
}

Decision action_for(Method method, const Choice& choice, const Situation& situation) {
  Action action{.method = method, .shortage = situation.shortage, .cause = name_of_cause(choice)};
  const bool is_pod = !choice.victims.empty();
  if (is_pod) action.pod = *choice.victims.front()->pod;
  action.consumer = is_pod ? ConsumerId{Kind::Pod, action.pod.host_uid} : choice.cause->id;
  action.use = situation.use_of(action.consumer);
  const Track track = choice.cause_pays ? situation.history.tracks.at(action.consumer) : Track();
  action.container = container_to_kill(track, action.use, action.shortage.threshold);
  action.shortage.until_floor = std::min(action.shortage.until_floor, choice.time_left);
  action.grace = grace_for(action.pod, action.shortage, situation.settings);
  if (choice.cause_pays) action.usual = choice.cause->growth.usual;
  if (choice.cause_pays && choice.cause->id.is_folder()) action.volume = choice.cause->id.name;
  action.why_this_pod = describe_choice(choice, situation);
  if (is_pod) action.why_for_tenant = describe_to_tenant(choice, situation);
  action.top_of_ranking = describe_top(situation.measured.ranking, situation.measured.resource);
  return {action};
}

// A pod that is not the cause is first asked to leave, if there is time: its budget may refuse.
bool needs_kill(const Choice& choice, const Situation& situation, bool may_evict) {
  const Shortage& shortage = situation.shortage;
  if (choice.cause_pays) {
    return (shortage.at_floor() || (shortage.runs_out && choice.cause->is_urgent())) &&
           can_be_killed(*choice.cause, situation);
  }
  const RankedPod& victim = *choice.victims.front();
  const bool asks = may_evict && !shortage.runs_out && situation.fate_of(victim) < Fate::Leaving &&
                    situation.limiter.api_answers(situation.measured.now);
  return shortage.at_floor() && !asks && kill_would_help(victim, situation);
}

Skip why_not_evicted(const Choice& choice, const Situation& situation, bool may_evict) {
  const RateLimiter& limiter = situation.limiter;
  const Pod& pod = *choice.victims.front()->pod;
  const Instant now = situation.measured.now;
  const Fate fate = situation.fate_of(*choice.victims.front());
  if (fate >= Fate::Leaving) return fate == Fate::Stuck ? Skip::Stuck : Skip::ReclaimDue;
  if (!may_evict) return Skip::TaintsNotPermitted;
  if (!limiter.may_send(pod, now)) return fate == Fate::Refused ? Skip::Refused : Skip::Dip;
  // To wait with these would end in a kill, or in the kubelet's evictions.
  const bool is_urgent = choice.cause_pays && (choice.cause->is_urgent() ||
                                               !has_last_resort(situation.measured.resource));
  if (is_urgent || situation.shortage.at_floor()) return Skip::None;
  if (limiter.backs_off(pod, now)) return Skip::BackOff;
  return limiter.is_at_limit(now) ? Skip::RateLimited : Skip::None;
}

}  // namespace

void Evictor::after_sample(Signal signal, const std::optional<Level>& level, Instant now) {
  if (!reclaim || reclaim->action.shortage.signal != signal) return;
  if (level) reclaim->most_available = std::max(reclaim->most_available, level->available);
  const bool overdue = now > reclaim->acted_at + reclaim->action.grace + kOverdue;
  if (overdue && !reclaim->came_at) reclaim->came_at = now;
}

void Evictor::after_measurement(Signal signal, const std::vector<Pod>& pods, const Usage& usage,
                                Instant now) {
  limiter.follow(pods, now);
  const auto stays = [&](const ConsumerId& id) {
    return std::ranges::any_of(pods, [&](const Pod& pod) {
      return pod.host_uid == id.name && !pod.terminating && !pod.finished;
    });
  };
  // The server also answers 409 when other writers outlast its retries. The pod list tells which.
  if (reclaim && reclaim->in_doubt && now >= reclaim->acted_at + kListLag) {
    reclaim->in_doubt = false;
    if (stays(reclaim->action.consumer)) reclaim.reset();
  }
  bool has_let_go = false;
  if (reclaim && reclaim->action.shortage.signal == signal) {
    const Action& action = reclaim->action;
    const auto left = usage.find(action.consumer);
    has_let_go = left == usage.end() || (left->second && left->second->size() <= may_keep(action));
    if (has_let_go && !reclaim->came_at) reclaim->came_at = now;
  }
  if (!watched || watched->first != signal || watched_has_left) return;
  const ConsumerId& id = watched->second;
  const bool was_ended = has_let_go && reclaim->action.consumer == id;
  watched_has_left = id.kind != Kind::Rest && !stays(id) && (was_ended || !usage.contains(id));
}

bool Evictor::expects_change(Signal signal) const {
  return (reclaim && reclaim->action.shortage.signal == signal && !reclaim->came_at) ||
         (watched && watched->first == signal && !watched_has_left);
}

std::optional<ConsumerId> Evictor::just_killed(Instant now) const {
  if (reclaim && reclaim->action.method == Method::Kill && !has_shown(*reclaim, now)) {
    return reclaim->action.consumer;
  }
  if (!failed_kill || now > failed_kill->second + kFailedKillLifetime) return std::nullopt;
  return failed_kill->first;
}

std::optional<Instant> Evictor::cause_ended_at() const {
  return reclaim && reclaim->action.usual ? reclaim->came_at : std::nullopt;
}

Decision Evictor::act(Choice choice, const Situation& situation, bool may_evict) const {
  const Shortage& shortage = situation.shortage;
  // A volume's writer frees nothing that another could wait for.
  if (reclaim && reclaim->action.volume.empty() && !has_shown(*reclaim, situation.measured.now)) {
    // All that cannot wait is a victim that is too slow, or a cause that outruns it, and so goes.
    const Ranking& ranking = situation.measured.ranking;
    const auto slow = std::ranges::find_if(ranking, [&](const RankedPod& one) {
      return one.pod->ref == reclaim->action.pod.ref && one.usage && !reclaim->came_at;
    });
    if (slow != ranking.end()) {
      Choice again{.victims = {&*slow}, .cause = choice.cause, .makes_room = choice.makes_room};
      again.cause_pays = choice.cause && choice.cause->ranked == &*slow;
      if (needs_kill(again, situation, false)) return action_for(Method::Kill, again, situation);
    }
    const bool is_much_worse = shortage.available * 4 < reclaim->most_available * 3;
    if (!shortage.at_floor() || !is_much_worse || !situation.can_kill || !choice.cause ||
        !choice.cause->growth.goes_on || choice.cause->id == situation.just_killed) {
      return {};
    }
    if (can_be_killed(*choice.cause, situation)) choice = the_cause_itself(*choice.cause);
  }
  if (choice.skip == Skip::None && needs_kill(choice, situation, may_evict)) {
    return action_for(Method::Kill, choice, situation);
  }
  if (choice.skip == Skip::None) choice.skip = why_not_evicted(choice, situation, may_evict);
  if (choice.skip == Skip::None) return action_for(Method::Evict, choice, situation);
  if (choice.skip == Skip::Dip) return {};
  const std::string why = describe_choice(choice, situation);
  return {.inaction = Inaction{shortage, choice.skip, why, name_of_cause(choice)}};
}

std::optional<Action> Evictor::follow_up(const std::vector<Pod>& pods,
                                         const EvictionSettings& settings, Instant now) {
  std::erase_if(killed_pods, [&](const Reclaim& kill) {
    const auto pod = std::ranges::find(pods, kill.action.pod.ref, &Pod::ref);
    return now - kill.acted_at > kFollowUpLifetime || pod == pods.end() || pod->terminating ||
           limiter.due.contains(pod->ref.uid) || protection_of(*pod, settings) != Protection::None;
  });
  for (const Reclaim& kill : killed_pods) {
    if (!limiter.may_send(kill.action.pod, now)) continue;
    Action action = kill.action;
    action.method = Method::Evict;
    action.follows_kill = true;
    return action;
  }
  return std::nullopt;
}

void Evictor::killed(const Action& action, bool succeeded, Instant now) {
  if (!succeeded) {
    failed_kill = {action.consumer, now};
    if (reclaim && reclaim->action.consumer == action.consumer) reclaim.reset();
    return;
  }
  reclaim = Reclaim{action, now, action.shortage.available};
  killed_at = now;
  std::erase_if(killed_pods,
                [&](const Reclaim& one) { return one.action.consumer == action.consumer; });
  if (action.consumer.kind == Kind::Pod) killed_pods.push_back(*reclaim);
}

void Evictor::answered(const Action& action, Answer answer, Instant now) {
  limiter.answered(action.pod, action.grace, answer, now);
  // A replay takes an eviction for accepted until it hears otherwise.
  const bool is_undone = leaves_pod_running(answer) && limiter.due.erase(action.pod.ref.uid) > 0;
  if (is_undone && !just_killed(now)) reclaim.reset();
  // After a kill, its reclaim has come or is nearer.
  const auto is_this = [&](const Reclaim& kill) { return kill.action.pod.ref == action.pod.ref; };
  const bool was_killed = action.follows_kill || std::ranges::any_of(killed_pods, is_this);
  if ((answer != Answer::Accepted && answer != Answer::Gone) || was_killed) return;
  reclaim = Reclaim{action, now, action.shortage.available, {}, answer == Answer::Gone};
}

}  // namespace barostat::policy
