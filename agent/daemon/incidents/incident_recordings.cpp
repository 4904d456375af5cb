#include "agent/daemon/incidents/incident_recordings.h"

#include <utility>

namespace barostat::daemon {

void IncidentRecordings::open(Signal signal) {
  Slot& slot = slots_[condition_of(signal)] = {};
  if (evicts(row_of(signal))) slot.signal = signal;
}

std::function<void(FileDraft&)> IncidentRecordings::take_writer(Condition condition) {
  Slot& slot = slots_[condition];
  if (!slot.recording || !std::exchange(slot.has_news, false)) return nullptr;
  return slot.recording->writer();
}

void IncidentRecordings::begin_round(const std::string& node, const policy::Round& round,
                                     const std::vector<Pod>& pods) {
  const bool pods_have_changed = std::exchange(pods_have_changed_, false);
  for (const Condition condition : kConditions) {
    Slot& slot = slots_[condition];
    if (!slot.signal) continue;
    const bool starts_afresh = slot.recording && slot.recording->is_full() && !slot.has_verdict &&
                               round.is_short(*slot.signal);
    if (!slot.recording || starts_afresh) slot.recording.emplace(node, *slot.signal, round, pods);
    slot.owes_reading = !slot.recording->is_full();
    slot.has_news |= slot.owes_reading;
    slot.awaited = unanswered_[condition];
    if (slot.owes_reading && pods_have_changed) slot.recording->add_pods(pods);
  }
}

void IncidentRecordings::measured(Signal signal, const policy::Round& round,
                                  const policy::Usage& usage, bool has_verdict,
                                  replay::Mishap mishap) {
  Slot& slot = slots_[condition_of(signal)];
  if (slot.signal != signal || !slot.recording || !std::exchange(slot.owes_reading, false)) return;
  slot.has_verdict |= has_verdict && mishap != replay::Mishap::CalledOff;
  slot.recording->add_reading(round, &usage, slot.awaited, mishap);
}

void IncidentRecordings::end_round(const policy::Round& round) {
  for (Slot& slot : slots_.values) {
    if (!slot.recording || !std::exchange(slot.owes_reading, false)) continue;
    slot.recording->add_reading(round, nullptr, slot.awaited, replay::Mishap::None);
  }
}

void IncidentRecordings::sent(const policy::Action& action) {
  unanswered_[condition_of(action.shortage.signal)] = action.pod.ref.uid;
}

void IncidentRecordings::answered(const policy::Action& action, policy::Answer answer) {
  const Condition condition = condition_of(action.shortage.signal);
  unanswered_[condition].clear();
  auto& recording = slots_[condition].recording;
  if (recording && !recording->is_full()) recording->add_answer(action.pod.ref.uid, answer);
}

}  // namespace barostat::daemon
