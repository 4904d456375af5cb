// What people type: quantities, thresholds, taints and selectors.
#include <algorithm>

#include "agent/base/text.h"
#include "agent/config/threshold_layer.h"
#include "agent/model/quantity.h"
#include "agent/model/selector.h"
#include "agent/model/taint.h"
#include "tests/fuzz/targets.h"

namespace barostat::fuzz {
namespace {

void require_plain_message(const Error& error) {
  require(!error.message.empty() && printable(error.message) == error.message,
          "an error is one line of plain text");
}

void require_sound_threshold(const std::optional<Threshold>& threshold) {
  if (!threshold) return;
  require(threshold->grace >= 0s, "a grace period is not negative");
  for (const Amount capacity : {Amount(0), amount_of(gibibytes(8)), Amount(INT64_MAX)}) {
    const Amount amount = resolve(threshold->value, capacity);
    require(amount >= Amount(0) && amount <= std::max(capacity, threshold->value.at_least),
            "a threshold is its amount, or a share of the capacity");
  }
}

}  // namespace

void check_quantity(std::string_view input) {
  const auto quantity = parse_quantity(input);
  if (!quantity) return require_plain_message(quantity.error());
  const std::int64_t units = std::abs(quantity->units);
  const std::int64_t thousandths = std::abs(quantity->thousandths);
  require(
      thousandths == INT64_MAX || units == thousandths / 1000 + (thousandths % 1000 > 0 ? 1 : 0),
      "the units are the thousandths, rounded away from zero");
  require(parse_quantity(std::to_string(quantity->units)).or_throw().units == quantity->units,
          "the units read back");
  if (input.starts_with('-') || input.starts_with('+')) return;
  require(parse_quantity("-" + std::string(input)).or_throw().units == -quantity->units,
          "a minus changes only the sign");
}

// The lines are the values of --eviction-hard, -soft, -soft-grace-period and -minimum-reclaim.
void check_thresholds(std::string_view input) {
  using config::SignalMap;
  constexpr std::array kMaps{SignalMap::Hard, SignalMap::Soft, SignalMap::SoftGrace,
                             SignalMap::MinimumReclaim};
  config::ThresholdLayer layer{.origin = Origin::Flag};
  const auto lines = split(input, '\n');
  for (std::size_t i = 0; i < std::min(lines.size(), kMaps.size()); ++i) {
    const auto entries = config::split_signal_entries(kMaps[i], lines[i]);
    if (!entries) return require_plain_message(entries.error());
    for (const auto& entry : *entries) {
      const auto set = config::set_entry(layer, kMaps[i], entry, "flag");
      if (!set) return require_plain_message(set.error());
    }
  }
  const auto merged = config::merge_thresholds({layer});
  if (!merged) return require_plain_message(merged.error());
  for (const Signal signal : kThresholdSignals) {
    const SignalThresholds& thresholds = (*merged)[signal];
    const auto& hard = thresholds.hard;
    require_sound_threshold(hard);
    require_sound_threshold(thresholds.soft);
    require(resolve(thresholds.minimum_reclaim, Amount(1000)) >= Amount(0),
            "a minimum reclaim is not negative");
    require(layer.signals[signal].hard || (hard && hard->origin == Origin::Default),
            "a signal that is not named keeps its default");
  }
}

void check_taint(std::string_view input) {
  const auto taint = parse_taint(input);
  if (!taint) return require_plain_message(taint.error());
  const std::string spec = format_taint(*taint);
  require(!taint->key.empty() && taint->value.size() <= 63 && printable(spec) == spec,
          "a taint has a key, a short value and only plain text");
  require(parse_taint(spec).or_throw() == *taint, "a taint reads back from its spec");
  require(taint_from_json(to_json(*taint)).or_throw() == *taint, "a taint reads back from JSON");
}

void check_selector(std::string_view input) {
  const auto selector = parse_selector(input);
  if (!selector) return require_plain_message(selector.error());
  require(!selector->empty(), "no text chooses every node by having no requirement");
  const std::string text = format_selector(*selector);
  require(printable(text) == text, "a selector has only plain text");
  // It may have grown past the limit by its spaces.
  if (text.size() <= input.size() || text.size() < 4000)
    require(parse_selector(text).or_throw() == *selector, "a selector reads back from its text");
  const Requirement& first = selector->front();
  const bool needs_label = first.op != Operator::NotIn && first.op != Operator::DoesNotExist;
  require(!needs_label || !matches(*selector, {}), "a node with no labels has none that is needed");
}

}  // namespace barostat::fuzz
