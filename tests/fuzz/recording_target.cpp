// A recording, from its lines to the verdicts on them.
#include "agent/base/text.h"
#include "agent/replay/player.h"
#include "tests/fuzz/targets.h"

namespace barostat::fuzz {

void check_recording(std::string_view input) {
  replay::Player player([](auto&, auto&) {});
  for (const std::string_view line : split(input, '\n')) {
    const auto played = player.play(line);
    if (!played) return require(!played.error().message.empty(), "an error says why");
    const auto& verdict = *played;
    if (!verdict) continue;
    require(verdict->next > 0s && verdict->next <= 1s, "the next reading is due within a second");
    for (const auto& [target, action] : verdict->deeds) {
      require(!target.empty(), "an action has a target");
      require(action.grace >= 1s, "no pod is deleted without waiting for its containers");
      require(action.method == policy::Method::Kill || (action.consumer.kind == policy::Kind::Pod &&
                                                        action.pod.priority < kCriticalPriority),
              "only an ordinary pod is evicted");
    }
    for (const policy::Leak& leak : verdict->news) {
      require(!describe_leak(verdict->signal, leak).empty(), "a warning has words");
    }
  }
}

}  // namespace barostat::fuzz
