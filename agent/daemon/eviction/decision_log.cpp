#include "agent/daemon/eviction/decision_log.h"

#include <fmt/core.h>

#include "agent/base/clock.h"
#include "agent/base/text.h"
#include "agent/daemon/eviction/eviction_request.h"
#include "agent/policy/eviction/explanation.h"

namespace barostat::daemon {
namespace {

constexpr std::size_t kDecisionsKept = 20;
// A condition may stay raised for months, while pods come and go.
constexpr std::size_t kTopicsKept = 256;

bool is_kill(const policy::Action& action) { return action.method == policy::Method::Kill; }

// An Event with none is about the Node.
std::optional<PodRef> pod_of(const policy::Action& action) {
  return action.consumer.kind == policy::Kind::Pod ? std::optional(action.pod.ref) : std::nullopt;
}

bool is_new_topic(std::set<std::string>& said, std::string topic) {
  if (said.size() == kTopicsKept) said.clear();
  return said.insert(std::move(topic)).second;
}

std::string describe_emergency(policy::Emergency emergency) {
  switch (emergency) {
    case policy::Emergency::None: return "";
    case policy::Emergency::AboutToRunOut: return "it would run out within a second";
    case policy::Emergency::NearlyOut: return "too little is left to wait for an eviction";
    case policy::Emergency::Thrashing:
      return "it has done so for " + format_duration(policy::kThrashingEmergency);
  }
  return "";
}

}  // namespace

std::string describe_target(const policy::Action& action) {
  if (const auto pod = pod_of(action)) return "pod " + full_name(*pod);
  return "the largest process of " + policy::consumer_name(action.consumer);
}

std::string describe_action(std::string_view verb, const std::string& target,
                            const policy::Action& action) {
  std::string subject = fmt::format("{} {}", verb, target);
  std::string trouble = policy::describe_shortage(action.shortage);
  if (action.follows_kill) {
    return fmt::format("{}, so that it does not restart here. At the kill: {}", subject, trouble);
  }
  if (is_kill(action)) {
    trouble += ", and " + describe_emergency(action.shortage.emergency);
    if (!action.container.empty())
      subject += fmt::format(" (only its container {})", action.container);
  }
  const std::string grace = is_kill(action) || action.grace == 0s
                                ? ""
                                : fmt::format(" with {} of grace", format_duration(action.grace));
  return fmt::format("{}{}: {}. Chosen because {}", subject, grace, trouble, action.why_this_pod);
}

void DecisionLog::done(const policy::Action& action, const std::string& target) {
  tell_deed(action, target,
            is_kill(action) ? Deed{"killed", "killed", "EmergencyKill", "PodKilled"}
                            : Deed{"evicted", "evicted", "Evicted", "PodEvicted"});
}

void DecisionLog::migrating(const policy::Action& action) {
  policy::Action migration = action;
  migration.grace = 0s;  // KubeVirt takes the time that it needs
  tell_deed(migration, "the virtual machine of " + describe_target(action),
            {"migrating", "started the migration of", "Migrating", "PodMigrating"});
}

void DecisionLog::tell_deed(const policy::Action& action, const std::string& target,
                            const Deed& deed) {
  const std::string message = printable(describe_action(deed.verb, target, action));
  tell(Severity::Warning, deed.outcome, message, action.shortage, &action);
  client::Event event{
      .pod = pod_of(action), .warning = true, .reason = deed.pod_reason, .message = message};
  if (event.pod) {
    policy::Action for_tenant = action;
    for_tenant.why_this_pod = action.why_for_tenant;
    event.message = printable(describe_action(deed.verb, target, for_tenant));
  }
  record_event_(event);
  if (!event.pod || action.follows_kill) return;
  // The pod's own Events are out of sight once it has gone.
  event.reason = deed.node_reason;
  record_event_({.warning = true, .reason = event.reason, .message = message});
  event.owner = owner_of(action.pod);
  if (event.owner) record_event_(std::move(event));
}

void DecisionLog::called_off(const policy::Action& action, const std::string& why) {
  if (!is_news(action.shortage,
               "called off" + std::string(name_of(action.method)) + action.consumer.name))
    return;
  tell(Severity::Warning, "called-off",
       printable(fmt::format("called off the {} of {}: {}", is_kill(action) ? "kill" : "eviction",
                             describe_target(action), why)),
       action.shortage, &action);
}

bool DecisionLog::withheld(const policy::Action& action, Mode mode) {
  const std::string verb = fmt::format("would {}", name_of(action.method));
  if (!is_new_topic(withheld_[action.shortage.signal],
                    verb + action.consumer.name + action.pod.ref.uid)) {
    return false;
  }
  tell(Severity::Warning, "withheld",
       fmt::format("{}. Nothing is done in {} mode",
                   describe_action(verb, describe_target(action), action), name_of(mode)),
       action.shortage, &action);
  return true;
}

void DecisionLog::failed(const policy::Action& action, std::string_view kind,
                         const std::string& cause) {
  if (!is_news(action.shortage, std::string(kind) + action.consumer.name + action.pod.ref.uid))
    return;
  const std::string attempt =
      fmt::format("could not {} {}: ", name_of(action.method), describe_target(action));
  client::Event event{
      .warning = true, .reason = "EvictionFailed", .message = printable(attempt + cause)};
  tell(Severity::Warning, kind, event.message, action.shortage, &action);
  record_event_(event);
  if (!pod_of(action)) return;
  event.pod = pod_of(action);
  event.message = printable(attempt).append(why_failed_for_tenant(kind == "refused"));
  record_event_(std::move(event));
}

bool DecisionLog::nothing_done(const policy::Inaction& inaction) {
  // One folder after another may fill a disk, and each cause that is out of reach needs a person.
  const bool by_cause = condition_of(inaction.shortage.signal) == Condition::Disk ||
                        inaction.skip == policy::Skip::CauseOutOfReach;
  const std::string topic =
      fmt::format("{} {}", static_cast<int>(inaction.skip), by_cause ? inaction.cause : "");
  if (!is_news(inaction.shortage, topic)) return false;
  const std::string message = printable(fmt::format(
      "evicting nothing because {}. Now {}", inaction.why, describe_shortage(inaction.shortage)));
  tell(Severity::Warning, "nothing", message, inaction.shortage, nullptr);
  incidents_.on_note(inaction.shortage.signal, inaction.cause, message);
  record_event_({.warning = true, .reason = "EvictionWithheld", .message = message});
  return true;
}

void DecisionLog::note(const policy::Shortage& shortage, const std::string& message) {
  tell(Severity::Info, "note", message, shortage, nullptr);
  incidents_.on_note(shortage.signal, "", message);
}

Json DecisionLog::recent() const {
  Json all = Json::array();
  for (const Json& decision : recent_) all.push_back(decision);
  return all;
}

bool DecisionLog::is_news(const policy::Shortage& shortage, std::string topic) {
  return is_new_topic(said_[condition_of(shortage.signal)], std::move(topic));
}

void DecisionLog::tell(Severity severity, std::string_view outcome, const std::string& message,
                       const policy::Shortage& shortage, const policy::Action* action) {
  Json entry =
      Json::object({{"outcome", outcome},
                    {"signal", name_of(shortage.thrashing ? Signal::MemoryStall : shortage.signal)},
                    {"available", shortage.available},
                    {"threshold", shortage.threshold},
                    {"shortfall", policy::shortfall_of(shortage)}});
  if (shortage.limits.pods) entry.append("limit", shortage.limits.binding_name());
  if (action != nullptr) {
    if (const auto pod = pod_of(*action)) {
      entry.append("pod", full_name(*pod));
      entry.append("uid", pod->uid);
      entry.append("qos", name_of(action->pod.qos));
    } else {
      entry.append("unit", policy::consumer_name(action->consumer));
    }
    incidents_.on_action(*action, outcome, message);
    entry.append("method", name_of(action->method));
    entry.append("usage", action->use.reclaimable);
    entry.append("ranking", action->top_of_ranking);
  }
  const bool has_ranking = action != nullptr && !action->follows_kill;
  write_down(severity, message, std::move(entry),
             has_ranking ? ". Top of the ranking: " + action->top_of_ranking : "");
}

void DecisionLog::write_down(Severity severity, const std::string& message, Json entry,
                             const std::string& for_journal) {
  LogFields fields;
  for (auto [key, value] : entry.members()) {
    for (char& letter : key) letter = static_cast<char>(std::toupper(letter));
    fields.emplace_back(key, value.text());
  }
  log(severity, message + for_journal, fields);

  entry.append("time", format_timestamp(wall_now()));
  entry.append("message", message);
  recent_.push_back(std::move(entry));
  if (recent_.size() > kDecisionsKept) recent_.pop_front();
}

}  // namespace barostat::daemon
