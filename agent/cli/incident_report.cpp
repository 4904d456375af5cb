#include "agent/cli/incident_report.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "agent/base/clock.h"
#include "agent/base/table.h"
#include "agent/base/text.h"
#include "agent/cli/charts.h"
#include "agent/model/summary.h"
#include "agent/store/incident_folder.h"

namespace barostat::cli {
namespace {

Resource resource_in(const Json& incident) {
  return resource_of(parse_signal(incident["signal"].text()).value_or(Signal::MemoryAvailable));
}

std::int64_t uptime_in(const Json& incident, std::string_view key) {
  return std::clamp<std::int64_t>(incident[key].integer().value_or(0), 0, INT32_MAX);
}

bool is_oom_kill(const Json& incident) {
  return incident["condition"].text() == store::kOomKillCondition;
}

bool is_kubelets(const Json& incident) {
  return incident["condition"].text().starts_with(store::kKubeletPrefix);
}

std::string kills_cell(const Json& incident) {
  const std::string& count = incident["count"].text();
  return fmt::format("{} kill{} by the kernel", count, count == "1" ? "" : "s");
}

std::string length_of_incident(const Json& incident) {
  const auto start = parse_timestamp(incident["start"].text());
  const auto end = parse_timestamp(incident["end"].text());
  if (!start || !end) return incident["interrupted"] == Json(true) ? "cut short" : "not ended";
  // In a record of 0.2.0, the wall clock may have stepped between the two.
  const Duration at_most =
      std::chrono::seconds(uptime_in(incident, "writeUptime") - uptime_in(incident, "startUptime"));
  const bool has_stepped = *end < *start || (at_most > 0s && *end - *start > at_most + 2s);
  return format_duration(has_stepped ? std::max<Duration>(at_most, 0s) : *end - *start);
}

// "evicted default/web, and 2 more". A try that came to nothing leads only if all did.
std::string actions_cell(const Json& incident) {
  if (is_oom_kill(incident)) return kills_cell(incident);
  const auto& actions = incident["actions"].items();
  if (actions.empty()) return "-";
  const auto telling = std::ranges::find_if(actions, [](const Json& action) {
    const std::string& outcome = action["outcome"].text();
    return was_carried_out(outcome) || outcome == "withheld";
  });
  const auto first = action_brief_from(telling == actions.end() ? actions.front() : *telling);
  if (!first) return "-";
  if (actions.size() == 1) return (is_kubelets(incident) ? "the kubelet " : "") + describe(*first);
  return fmt::format("{}, and {} more", describe(*first), actions.size() - 1);
}

std::string incident_heading(const Json& incident) {
  const Resource resource = resource_in(incident);
  std::string text = fmt::format("Incident {}: {} from {}", incident["id"].text(),
                                 incident["condition"].text(), incident["start"].text());
  if (!incident["end"].is_null()) {
    text += fmt::format(" to {} ({}).", incident["end"].text(), length_of_incident(incident));
  } else if (incident["interrupted"] == Json(true)) {
    text += ". The node went down, or barostat stopped, before it ended.";
  } else {
    text += ". It had not ended when this was written.";
  }
  text = wrap_words(text, kReportWidth) +
         wrap_words("It began because " + incident["message"].text() + ".", kReportWidth);
  if (incident["lowest"].is_null()) return text;
  std::vector<std::string> levels;
  for (const auto& [key, when] :
       {std::pair{"before", "before"}, {"lowest", "at its lowest"}, {"after", "after"}}) {
    if (!incident[key].is_null())
      levels.push_back(amount_cell(incident[key], resource) + " " + when);
  }
  const Json& cause = incident["cause"];
  return text +
         wrap_words(fmt::format("{} was {}.", incident["signal"].text(), join(levels, ", ")),
                    kReportWidth) +
         wrap_words(cause.is_null() ? "No cause was named." : "Cause: " + cause.text(),
                    kReportWidth);
}

std::string incident_timeline(const Json& incident) {
  std::multimap<std::string, std::string> by_time;
  for (const Json& note : incident["notes"].items()) {
    by_time.emplace(note["time"].text(), note["message"].text());
  }
  for (const Json& action : incident["actions"].items()) {
    by_time.emplace(action["time"].text(), action["reason"].text());
  }
  if (by_time.empty()) return "Nothing was evicted or killed.\n";
  std::string text;
  for (const auto& [time, message] : by_time) {
    text += printable(time) + "\n" + wrap_words(message + ".", kReportWidth, "  ");
  }
  if (const auto omitted = incident["omitted"].integer(); omitted > 0) {
    text += fmt::format("{} more, from the middle, were not kept.\n", *omitted);
  }
  return text;
}

std::string format_oom_incident(const Json& incident) {
  const bool is_loop = incident["count"].integer() > 1;
  const std::string& start = incident["start"].text();
  std::string text =
      wrap_words(fmt::format("Incident {}: OOMKill. There {} {}, {}.", incident["id"].text(),
                             is_loop ? "were" : "was", kills_cell(incident),
                             is_loop ? fmt::format("from {} to {}", start, incident["end"].text())
                                     : "at " + start),
                 kReportWidth);
  text += wrap_words((is_loop ? "The first time, " : "Then ") + incident["message"].text() + ".",
                     kReportWidth);
  if (incident["samples"].items().size() < 2) return text;
  return text + "\n" + incident_chart(incident, Resource::Memory) +
         fmt::format("{:11}its use until | the {}kill\n", "", is_loop ? "first " : "");
}

std::string format_kubelet_incident(const Json& incident) {
  if (incident["actions"].items().empty())
    return incident_heading(incident) + "The kubelet raised this condition, and not barostat.\n";
  return fmt::format("Incident {}: {}.\n\n{}", printable(incident["id"].text()),
                     printable(incident["condition"].text()), incident_timeline(incident));
}

}  // namespace

std::string format_incident_list(const Json& incidents) {
  std::vector<TableRow> rows{{"ID", "START", "LASTED", "CONDITION", "LOWEST", "CAUSE", "ACTIONS"}};
  for (const Json& one : incidents.items()) {
    rows.push_back({one["id"].text(), one["start"].text(), length_of_incident(one),
                    one["condition"].text(), amount_cell(one["lowest"], resource_in(one)),
                    one["cause"].is_null() ? "-" : one["cause"].text(), actions_cell(one)});
  }
  return format_table(rows);
}

std::string format_incident(const Json& incident) {
  if (is_oom_kill(incident)) return format_oom_incident(incident);
  if (is_kubelets(incident)) return format_kubelet_incident(incident);
  const Resource resource = resource_in(incident);
  std::vector<std::string> parts{incident_heading(incident)};
  if (const std::string chart = incident_chart(incident, resource); !chart.empty()) {
    parts.push_back(
        chart + fmt::format("{:11}| start   E evicted   K killed   e, k not carried out\n", ""));
  }
  parts.push_back(incident_timeline(incident));
  if (!incident["consumers"].items().empty()) {
    parts.push_back(consumer_table(incident["consumers"], resource, true));
  }
  std::vector<std::string> settings;
  for (const auto& [key, value] : incident["settings"].members()) {
    settings.push_back(key + "=" + value.text());
  }
  parts.push_back(wrap_words("Settings: " + join(settings, " "), kReportWidth));
  return join(parts, "\n");
}

}  // namespace barostat::cli
