#include "agent/daemon/incidents/kubelet_incidents.h"

#include "agent/base/clock.h"
#include "agent/base/text.h"
#include "agent/daemon/incidents/incident.h"
#include "agent/daemon/journal.h"
#include "agent/policy/node/update.h"

namespace barostat::daemon {
namespace {

// The kubelet adds a sentence for each container.
constexpr std::size_t kLongestKubeletMessage = 800;

// Without its last full stop, as barostat's own are.
std::string kubelets_words(std::string_view message) {
  message = trim(message);
  if (message.ends_with('.')) message.remove_suffix(1);
  return cut_text(message, kLongestKubeletMessage);
}

}  // namespace

KubeletIncidents::KubeletIncidents(const std::string& state_folder, GiveId give_id, Save save)
    : give_id_(std::move(give_id)), save_(std::move(save)) {
  const auto names = store::list_incidents(state_folder);
  if (!names) return;
  for (auto name = names->rbegin(); name != names->rend(); ++name) {
    if (name->kind != store::IncidentKind::KubeletPressure || latest_[name->condition]) continue;
    if (auto record = store::load_incident(state_folder, *name))
      latest_[name->condition] = Episode{*name, std::move(*record)};
  }
}

void KubeletIncidents::on_node(const Node& node, Mode mode) {
  for (const Condition condition : policy::kKubeletsConditions) follow(node, condition, mode);
}

// The Node's own time of the transition tells one episode from the next, across restarts too.
void KubeletIncidents::follow(const Node& node, Condition condition, Mode mode) {
  const NodeCondition* seen = find_condition(node, name_of(condition));
  const auto since = seen != nullptr ? parse_timestamp(seen->last_transition_time) : std::nullopt;
  if (!since) return;
  const bool is_raised = policy::raised_by_kubelet(node, condition);
  std::optional<Episode>& episode = latest_[condition];
  if (is_raised && episode && parse_timestamp(episode->record["start"].text()) == since) return;
  if (episode && !has_ended(episode->record)) {
    if (seen->status == ConditionStatus::False) {
      episode->record.at("end") = format_timestamp(*since);
    } else {
      episode->record.at("interrupted") = true;
    }
    save_(episode->name, episode->record);
  }
  if (!is_raised) return;
  store::IncidentName name{.condition = condition, .kind = store::IncidentKind::KubeletPressure};
  Json record = bare_record(name, *since, kubelets_words(seen->message), mode);
  name.number = give_id_(record);
  save_(name, record);
  episode = Episode{name, std::move(record)};
}

void KubeletIncidents::on_eviction(const PodRef& pod, const std::string& message, Mode mode) {
  const std::string reason =
      "the kubelet evicted pod " + full_name(pod) + ": " + kubelets_words(message);
  store::IncidentName name{.kind = store::IncidentKind::KubeletEviction};
  Json record = bare_record(name, wall_now(), kubelets_words(message), mode);
  record.at("end") = Json(record["start"]);
  last_eviction_ = ActionBrief{record["start"].text(), full_name(pod), "evict", "evicted"};
  Json action = to_json(*last_eviction_);
  action.append("mode", name_of(mode));
  action.append("second", 0);
  action.append("reason", reason);
  record.at("actions").push_back(std::move(action));
  name.number = give_id_(record);
  save_(name, std::move(record));
  log(Severity::Info, printable(reason), {{"POD", full_name(pod)}});
}

}  // namespace barostat::daemon
