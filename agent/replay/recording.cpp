#include "agent/replay/recording.h"

#include <fmt/core.h>

#include "agent/base/documents.h"
#include "agent/replay/consumer_ids.h"
#include "agent/store/rule_state.h"
#include "agent/store/thresholds_file.h"

namespace barostat::replay {
namespace {

constexpr std::size_t kPartBytes = 65536;

// With only what the rule reads.
std::shared_ptr<std::vector<Pod>> recorded_pods(std::vector<Pod> pods) {
  for (Pod& pod : pods) {
    pod.containers = std::vector<Container>();
    pod.evict_at_limit_share.reset();
  }
  return std::make_shared<std::vector<Pod>>(std::move(pods));
}

std::string pod_line(const Pod& pod) { return "{\"pod\":" + to_json_text(to_json(pod)) + "}\n"; }

std::string line_naming(std::string_view key, const std::string& id) {
  return fmt::format("{{\"{}\":{}}}\n", key, to_json_text(id));
}

// No digit is lost, as one might be in a double.
std::string seconds_text(Duration time) {
  const auto micros = std::max<std::int64_t>(time.count(), 0);
  return fmt::format("{}.{:06}", micros / 1'000'000, micros % 1'000'000);
}

void add_member(std::string& object, const std::string& id, const std::string& value) {
  object.append(object.empty() ? "" : ",").append(to_json_text(id)).append(":").append(value);
}

}  // namespace

Recording::Recording(const std::string& node, Signal signal, const policy::Round& round,
                     const std::vector<Pod>& pods)
    : signal_(signal),
      shift_(round.wall().time_since_epoch() - round.now().time_since_epoch()),
      capacity_(round.evicting().signals[signal].limits.node.capacity),
      first_history_(std::make_shared<policy::History>(round.histories()[signal])),
      first_pods_(recorded_pods(pods)),
      pods_(first_pods_) {
  const Json capacity = Json::object({{std::string(name_of(resource_of(signal))), capacity_}});
  header_ = fmt::format("{{\"recording\":{},\"node\":{},\"capacity\":{}}}\n", kRecordingFormat,
                        to_json_text(node), to_json_text(capacity));
  add_line(fmt::format("{{\"state\":{},\"signal\":\"{}\"}}\n",
                       store::memory_text(round.memory(signal), shift_), name_of(signal)));
}

void Recording::add_line(const std::string& line) {
  size_ += Bytes(static_cast<std::int64_t>(line.size()));
  if (last_part_.size() + line.size() > kPartBytes) {
    parts_.push_back(std::make_shared<std::string>(last_part_));
    last_part_.clear();
  }
  last_part_ += line;
}

void Recording::add_pods(const std::vector<Pod>& pods) {
  std::map<std::string, const Pod*> before;
  for (const Pod& pod : *pods_) before[pod.ref.uid] = &pod;
  const auto recorded = recorded_pods(pods);
  for (const Pod& pod : *recorded) {
    const auto old = before.extract(pod.ref.uid);
    if (!old || *old.mapped() != pod) add_line(pod_line(pod));
  }
  for (const auto& [uid, pod] : before) add_line(line_naming("gone", uid));
  pods_ = recorded;
}

void Recording::add_settings(const policy::Round& round) {
  const SignalThresholds& thresholds = round.evicting_thresholds(signal_);
  const policy::EvictionSettings& eviction = round.eviction_settings;
  if (settings_ && settings_->first == thresholds && settings_->second == eviction) return;
  settings_ = {thresholds, eviction};
  const policy::PressureSettings& pressure = round.pressure_settings;
  const Json rest = Json::object(
      {{"thresholds",
        Json::object({{std::string(name_of(signal_)), store::stored_thresholds(thresholds)}})},
       {"transitionSeconds", seconds_of(pressure.transition_period)},
       {"transitionGiven", pressure.transition_period_given}});
  add_line(fmt::format("{{\"settings\":{{\"eviction\":{},{}}}\n", store::settings_text(eviction),
                       to_json_text(rest).substr(1)));
}

std::string Recording::usage_members(const policy::Usage& usage) {
  std::map<std::string_view, const Pod*> listed;
  for (const Pod& pod : *pods_) listed[pod.host_uid] = &pod;
  std::string sizes;
  std::string changes;
  for (const auto& [consumer, use] : usage) {
    const bool is_pod = consumer.kind == policy::Kind::Pod;
    const std::string id = recorded_id(consumer, is_pod ? listed[consumer.name] : nullptr);
    const bool untouchable = use && !use->why_untouchable.empty();
    if (consumer.kind == policy::Kind::Service &&
        (!untouchable_.contains(id) || untouchable_.at(id) != untouchable)) {
      untouchable_[id] = untouchable;
      const Json service = Json::object({{"name", id}, {"untouchable", untouchable}});
      add_line("{\"service\":" + to_json_text(service) + "}\n");
    }
    add_member(sizes, id, use ? std::to_string(use->size().count()) : "null");
    if (!use) continue;
    // These two would move with every measurement, where they say nothing new.
    policy::Use details = *use;
    const bool by_kubelet = settings_.value().second.order == policy::EvictionOrder::Kubelet;
    if (!by_kubelet || details.by_kubelet == use->size()) details.by_kubelet = {};
    if (!has_last_resort(resource_of(signal_))) details.outlives_kill = {};
    std::string text = store::details_text(details);
    const auto known = details_.find(id);
    if (text == (known == details_.end() ? "{}" : known->second)) continue;
    add_member(changes, id, text);
    details_[id] = std::move(text);
  }
  return "\"usage\":{" + sizes + (changes.empty() ? "}" : "},\"details\":{" + changes + "}");
}

void Recording::add_reading(const policy::Round& round, const policy::Usage* usage,
                            const std::string& awaited, Mishap mishap) {
  add_settings(round);
  const policy::SignalVerdict& verdict = round.evicting().signals[signal_];
  const Level level = verdict.level ? verdict.limits.node : Level{{}, capacity_};
  std::string line = fmt::format(R"({{"time":{},"resource":"{}","available":{})",
                                 seconds_text(round.now().time_since_epoch() + shift_),
                                 name_of(resource_of(signal_)),
                                 verdict.level ? std::to_string(level.available.count()) : "null");
  const auto add = [&](bool needed, std::string_view key, const auto& value) {
    if (needed) line += fmt::format(",\"{}\":{}", key, value);
  };
  const Duration age = round.now() - verdict.taken_at;
  add(condition_of(signal_) == Condition::Disk, "signal", to_json_text(name_of(signal_)));
  add(verdict.level && age > 0s, "ageSeconds", seconds_text(age));
  add(level.capacity != capacity_, "capacity", level.capacity.count());
  add(level.unusable > Amount(), "unusable", level.unusable.count());
  const Level pods = verdict.limits.pods.value_or(Level());
  add(verdict.limits.pods.has_value(), "podsAvailable", pods.available.count());
  add(verdict.limits.pods.has_value(), "podsCapacity", pods.capacity.count());
  add(verdict.fault == FilesystemFault::ReadOnly, "readOnly", true);
  add(verdict.fault == FilesystemFault::ShutDown, "shutDown", true);
  add(verdict.fault == FilesystemFault::NoMetadataRoom, "noMetadataRoom", true);
  add(round.thrashing_for() > 0s, "thrashingSeconds", seconds_text(round.thrashing_for()));
  add(round.facts().kubelet_agrees[condition_of(signal_)], "kubeletAgrees", true);
  add(!round.allowed().evict, "mayEvict", false);
  add(!round.allowed().kill, "mayKill", false);
  add(!awaited.empty(), "awaiting", to_json_text(awaited));
  add(mishap != Mishap::None, "outcome",
      mishap == Mishap::Failed ? "\"failed\"" : "\"called-off\"");
  add(usage == nullptr, "measured", false);
  if (usage != nullptr) line += "," + usage_members(*usage);
  add_line(line + "}\n");
}

void Recording::add_answer(const std::string& uid, policy::Answer answer) {
  switch (answer) {
    case policy::Answer::Accepted: return;
    case policy::Answer::Gone: return add_line(line_naming("missing", uid));
    case policy::Answer::Refused: return add_line(line_naming("refused", uid));
    case policy::Answer::Migrating: return add_line(line_naming("migrating", uid));
    case policy::Answer::CalledOff: return add_line(line_naming("calledOff", uid));
    case policy::Answer::Failed: return add_line(line_naming("failed", uid));
  }
}

std::function<void(FileDraft&)> Recording::writer() {
  if (!last_part_.empty()) parts_.push_back(std::make_shared<std::string>(last_part_));
  last_part_.clear();
  return [header = header_, signal = signal_, shift = shift_, history = first_history_,
          pods = first_pods_, parts = parts_](FileDraft& file) {
    file.append(header);
    for (const Pod& pod : *pods) file.append(pod_line(pod));
    store::write_history(signal, *history, shift, [&](std::string_view object) {
      file.append(fmt::format("{{\"history\":{}}}\n", object));
    });
    for (const auto& part : parts) file.append(*part);
  };
}

}  // namespace barostat::replay
