// What the rule remembers, as JSON: for the history file and for recordings.
#pragma once

#include <functional>
#include <string>

#include "agent/base/json.h"
#include "agent/base/result.h"
#include "agent/policy/round.h"

namespace barostat::store {

// In files a consumer is a pod's UID, a service's cgroup, or a folder's path after a prefix.
std::string text_of(const policy::ConsumerId& id);
policy::ConsumerId consumer_from(const std::string& text);

// An object for the history itself, and one for each consumer, so that no text or tree of the whole
// is ever built. `shift` is added to every time.
void write_history(Signal signal, const policy::History& history, Duration shift,
                   const std::function<void(std::string_view object)>& on_object);
// Adds one of those objects. It has no time after `latest`.
Result<Done> read_history(const Json& object, Instant latest, policy::Histories& histories);

std::string memory_text(const policy::SignalMemory& memory, Duration shift);
Result<policy::SignalMemory> read_memory(const Json& object);

// Only what `size()` does not say.
std::string details_text(const policy::Use& use);
Result<policy::Use> read_details(const Json& object);

std::string settings_text(const policy::EvictionSettings& settings);
Result<policy::EvictionSettings> read_settings(const Json& object);

}  // namespace barostat::store
