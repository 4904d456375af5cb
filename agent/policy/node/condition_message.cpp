#include "agent/policy/node/condition_message.h"

#include <fmt/core.h>

#include "agent/base/clock.h"
#include "agent/base/text.h"

namespace barostat::policy {
namespace {

constexpr std::string_view kPastGraceNote = "; the soft grace period is over";
constexpr std::string_view kDisplacedNote = " [before: ";
constexpr std::string_view kDisplacedSeparator = ": ";
constexpr std::string_view kUnderHard = ", under the hard threshold of ";
constexpr std::string_view kUnderSoft = ", under the soft threshold of ";
constexpr std::string_view kBeforeDisproved = ", after the CNI's files last changed, though ";

bool take_ending(std::string_view& text, std::string_view ending) {
  if (!text.ends_with(ending)) return false;
  text.remove_suffix(ending.size());
  return true;
}

// What stands between `opening` and the bracket that ends the text.
std::optional<std::string_view> take_bracket(std::string_view& text, std::string_view opening) {
  const auto start = text.find(opening);
  if (start == std::string_view::npos || !take_ending(text, "]")) return std::nullopt;
  const std::string_view inside = text.substr(start + opening.size());
  text = text.substr(0, start);
  return inside;
}

}  // namespace

std::string encode_message(const ConditionMessage& message) {
  std::string text = message.finding;
  if (message.past_grace) text += kPastGraceNote;
  if (message.own_keys) text += kOwnKeysNote;
  if (message.held_at) text += fmt::format("{}{}]", kHeldNote, *message.held_at);
  if (const auto& displaced = message.displaced) {
    text += fmt::format("{}{}{}{}]", kDisplacedNote, displaced->reason, kDisplacedSeparator,
                        displaced->message);
  }
  return text;
}

ConditionMessage decode_message(std::string_view text) {
  ConditionMessage message;
  if (const auto note = take_bracket(text, kDisplacedNote)) {
    if (const auto end = note->find(kDisplacedSeparator); end != std::string_view::npos) {
      message.displaced = {std::string(note->substr(0, end)),
                           std::string(note->substr(end + kDisplacedSeparator.size()))};
    }
  }
  if (const auto heartbeat = take_bracket(text, kHeldNote)) message.held_at = *heartbeat;
  message.own_keys = take_ending(text, kOwnKeysNote);
  message.past_grace = take_ending(text, kPastGraceNote);
  message.finding = text;
  return message;
}

std::string crossing_finding(const Crossing& crossing) {
  const auto amount = [&](Amount value) {
    return format_amount(resource_of(crossing.signal), value);
  };
  std::string text = fmt::format(
      "{}{}{}", describe_available(crossing.signal, crossing.available, crossing.limits),
      crossing.hard ? kUnderHard : kUnderSoft, amount(crossing.threshold));
  if (crossing.available < crossing.threshold) return text;
  return text + " plus the minimum reclaim of " + amount(crossing.minimum_reclaim);
}

bool is_hard_crossing(std::string_view finding) {
  return finding.find(kUnderHard) != std::string_view::npos;
}

bool is_pods_crossing(std::string_view finding) {
  return finding.find(kWithinPodsLimit) != std::string_view::npos;
}

std::string misread_finding(std::string_view pod, WallTime time, std::string_view disproved) {
  return fmt::format("the probe has misread this node: pod {} got its address at {}{}{}",
                     printable(pod), format_timestamp(time), kBeforeDisproved, disproved);
}

std::string_view disproved_by(std::string_view finding) {
  const auto start = finding.find(kBeforeDisproved);
  return start == std::string_view::npos ? "" : finding.substr(start + kBeforeDisproved.size());
}

}  // namespace barostat::policy
