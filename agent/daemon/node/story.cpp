#include "agent/daemon/node/story.h"

#include <fmt/core.h>

#include <algorithm>

#include "agent/base/documents.h"
#include "agent/base/text.h"
#include "agent/config/given_settings.h"

namespace barostat::daemon {
namespace {

constexpr std::size_t kMostWarned = 5;
constexpr std::size_t kMostSettings = 30;
constexpr std::size_t kLongestStoryValue = 100;
constexpr std::size_t kLongestStoryRefusal = 400;

// Only memory has a capacity that holds still. That of ZFS or btrfs moves at rest.
Json threshold_text(Signal signal, const std::optional<Threshold>& threshold,
                    const policy::Pressure& pressure) {
  if (!threshold) return {};
  const ThresholdValue& value = threshold->value;
  const auto amount = [&](Amount some) { return format_amount(resource_of(signal), some); };
  if (!value.share) return amount(value.at_least);
  if (const auto& level = verdict_on_node(pressure, signal).level;
      level && signal == Signal::MemoryAvailable)
    return amount(resolve(value, level->capacity));
  std::string text = fmt::format("{:.4g}%", *value.share * 100);
  if (value.at_least > Amount()) text += ", at least " + amount(value.at_least);
  if (value.at_most < ThresholdValue().at_most) text += ", at most " + amount(value.at_most);
  return text;
}

Json thresholds_told(const StorySources& sources) {
  Json all = Json::object();
  for (const Signal signal : kThresholdSignals) {
    const SignalThresholds& its = sources.thresholds[signal];
    if (!its.hard && !its.soft) continue;
    Json& told = all.at(name_of(signal));
    if (its.hard) told.at("hard") = threshold_text(signal, its.hard, sources.pressure);
    if (its.soft) told.at("soft") = threshold_text(signal, its.soft, sources.pressure);
    told.at("from") = name_of(its.hard.value_or(its.soft.value_or(Threshold())).origin);
    const auto is_it = [&](const Json& trial) { return trial["signal"].text() == name_of(signal); };
    if (std::ranges::any_of(sources.trials.items(), is_it)) told.at("onTrial") = true;
  }
  return all;
}

// The host's credential and addresses are not for all who may read a Node.
Json settings_told(const config::Settings& settings) {
  std::vector<config::GivenSetting> told;
  for (config::GivenSetting one : settings.given) {
    if (!config::is_about_decisions(one.key) || told.size() == kMostSettings) continue;
    one.value = cut_text(one.value, kLongestStoryValue);
    one.place = cut_text(one.place, kLongestStoryValue);
    told.push_back(std::move(one));
  }
  return config::given_report(told);
}

}  // namespace

std::string tell_story(const StorySources& sources) {
  Json warned = Json::array();
  for (const auto& [name, why] : sources.warned) {
    if (warned.items().size() < kMostWarned)
      warned.push_back(Json::object({{"name", name}, {"why", why}}));
  }
  Json findings = Json::array();
  for (const Json& one : sources.findings.items())
    findings.push_back(Json::object({{"resource", one["resource"]}, {"holder", one["holder"]}}));
  return to_json_text(
      Json::object({{"thresholds", thresholds_told(sources)},
                    {"settings", settings_told(sources.settings)},
                    {"refusal", text_or_null(cut_text(sources.refusal, kLongestStoryRefusal))},
                    {"warned", std::move(warned)},
                    {"findings", std::move(findings)},
                    {"incidents", sources.incidents}}));
}

}  // namespace barostat::daemon
