#include <fmt/core.h>
#include <unistd.h>

#include "agent/base/clock.h"
#include "agent/base/documents.h"
#include "agent/base/files.h"
#include "agent/base/text.h"
#include "agent/cli/charts.h"
#include "agent/cli/incident_files.h"
#include "agent/config/load.h"
#include "agent/daemon/eviction/decision_log.h"
#include "agent/policy/eviction/explanation.h"
#include "agent/replay/player.h"

namespace barostat::cli {
namespace {

// Under a lower mode than `evict`, nothing is carried out.
Json verdict_json(const replay::Verdict& verdict, bool acts) {
  Json leaking = Json::array();
  for (const std::string& id : verdict.leaking) leaking.push_back(id);
  Json actions = Json::array();
  for (const auto& [target, action] : verdict.deeds) {
    const bool kills = action.method == policy::Method::Kill;
    actions.push_back(Json::object({{"target", target},
                                    {"method", name_of(action.method)},
                                    {"graceSeconds", kills ? 0 : action.grace.count()},
                                    {"reason", action.why_this_pod}}));
  }
  Json json = Json::object({{"time", verdict.time},
                            {"pressure", verdict.condition.status == ConditionStatus::True},
                            {"cause", verdict.cause},
                            {"leaking", std::move(leaking)},
                            {"actions", acts ? actions : Json::array()},
                            {"nextSeconds", seconds_of(verdict.next)}});
  if (!acts) json.append("withheld", std::move(actions));
  return json;
}

// Tells each change once.
class Story {
 public:
  void tell(const replay::Verdict& verdict, bool acts) {
    first_ = first_.value_or(verdict.wall);
    last_ = verdict.wall;
    ++readings_;
    const Condition condition = condition_of(verdict.signal);
    const bool raised = verdict.condition.status == ConditionStatus::True;
    if (std::exchange(raised_[condition], raised) != raised) {
      said_.clear();
      say(fmt::format("{} {}: {}", name_of(condition), raised ? "is raised" : "has cleared",
                      verdict.condition.message));
    }
    for (const policy::Leak& leak : verdict.news) say(describe_leak(verdict.signal, leak));
    if (verdict.inaction &&
        said_.insert(std::to_string(static_cast<int>(verdict.inaction->skip))).second) {
      say("evicting nothing because " + verdict.inaction->why);
    }
    for (const auto& [target, action] : verdict.deeds) {
      targets_.insert(target);
      const std::string verb = fmt::format("would {}", name_of(action.method));
      if (!said_.insert(verb + target).second) continue;
      say(daemon::describe_action(verb, daemon::describe_target(action), action) +
          (acts ? "" : ". Nothing is done in this mode"));
    }
  }

  void end() const {
    const auto length = std::chrono::round<std::chrono::seconds>(last_ - first_.value_or(last_));
    fmt::print("{} readings over {}. Pods and services chosen to go: {}.\n", readings_,
               format_duration(length), targets_.size());
  }

 private:
  void say(const std::string& sentence) const {
    fmt::print("{}\n{}", format_timestamp(last_), wrap_words(sentence + ".", kReportWidth, "  "));
  }

  std::optional<WallTime> first_;
  WallTime last_;
  std::int64_t readings_ = 0;
  PerCondition<bool> raised_;
  std::set<std::string> said_;
  std::set<std::string> targets_;
};

// Its path, or "-".
std::string recording_to_replay(const Invocation& invocation) {
  const auto file = invocation.argument();
  const auto id = invocation.value("incident");
  if (file.has_value() == id.has_value()) {
    throw InputError("give either a recording (a file, or - for standard input) or --incident ID");
  }
  return file ? *file : recording_of_incident(invocation, *id);
}

ExitCode run_replay(const Invocation& invocation) {
  const std::string path = recording_to_replay(invocation);
  const Fd file = path == "-" ? Fd(::dup(STDIN_FILENO)) : open_to_read(path).or_throw();
  const std::string name = path == "-" ? "standard input" : path;
  bool acts = true;
  replay::Player player(
      [&](policy::PressureSettings& pressure, policy::EvictionSettings& eviction) {
        const config::Settings settings =
            config::override_settings(invocation.flags(), {pressure, eviction});
        pressure = settings.pressure;
        eviction = settings.eviction;
        acts = settings.mode == Mode::Evict;
      });
  const bool as_json = invocation.wants_json();
  Story story;
  const auto played = for_each_line(
      file.get(), name, replay::kLongestRecordedLine, [&](std::string_view line) -> Result<Done> {
        const auto verdict = player.play(line);
        if (!verdict) return verdict.error();
        if (!*verdict) return Done{};
        as_json ? fmt::print("{}\n", to_json_text(verdict_json(**verdict, acts)))
                : story.tell(**verdict, acts);
        return std::fflush(stdout) == 0 ? Result<Done>(Done{}) : Error{};
      });
  // The end of the program tells why the output failed.
  if (std::ferror(stdout) != 0) return ExitCode::Fine;
  if (!played) throw InputError(played.error().message);
  if (!player.has_begun()) throw InputError(printable(name) + ": it is empty");
  if (!as_json) story.end();
  return ExitCode::Fine;
}

}  // namespace

Command replay_command() {
  return {
      .name = "replay",
      .summary = "Judge a recording again, to see what other settings would have done",
      .examples =
          "sudo barostat replay --incident 12\n"
          "sudo barostat replay --incident 12 --protect-namespaces shop\n"
          "barostat replay night.jsonl --eviction-hard 'memory.available<1Gi' -o json",
      .flags = {{.name = "incident",
                 .value_name = "ID",
                 .help = "Replay this incident's recording, in place of a file"},
                {.name = "config",
                 .value_name = "FILE",
                 .help = "Also take the settings of this file, then of conf.d/*.conf beside it"}},
      .argument_name = "FILE",
      .run = run_replay};
}

}  // namespace barostat::cli
