#include "agent/store/history_migration.h"

#include <algorithm>

#include "agent/store/rule_state.h"

namespace barostat::store {
namespace {

// The old spans are as long as they are old: too coarse to show that a rise was even.
constexpr int kPartsOfRisingSpan = 8;

std::int64_t old_number(const Json& json) {
  constexpr std::int64_t kLargest = std::int64_t{1} << 59;  // read_history() refuses it
  return std::clamp(json.integer().value_or(kLargest), -kLargest, kLargest);
}

// In the form that read_history() takes.
class SpanList {
 public:
  void add(std::int64_t start, std::int64_t low, std::int64_t high) {
    for (const std::int64_t number : {start - start_, low - low_, high - low})
      list.push_back(number);
    start_ = start;
    low_ = low;
  }

  Json list = Json::array();

 private:
  std::int64_t start_ = 0;
  std::int64_t low_ = 0;
};

// A span that lies wholly under the next one is taken to have risen evenly.
Json finer_spans(const Json& track) {
  const std::vector<Json>& old = track["spans"].items();
  SpanList spans;
  for (std::size_t at = 0; at < old.size(); ++at) {
    const bool is_last = at + 1 == old.size();
    const std::int64_t start = old_number(old[at]["start"]);
    const std::int64_t end = old_number(is_last ? track["seenAt"] : old[at + 1]["start"]);
    const std::int64_t low = old_number(old[at]["low"]);
    const std::int64_t peak = old_number(old[at]["peak"]);
    if (is_last || low >= peak || old_number(old[at + 1]["low"]) < peak) {
      spans.add(start, low, peak);
      continue;
    }
    for (int part = 0; part < kPartsOfRisingSpan; ++part) {
      const std::int64_t use = low + (peak - low) * part / (kPartsOfRisingSpan - 1);
      spans.add(start + (end - start) * part / kPartsOfRisingSpan, use, use);
    }
  }
  return spans.list;
}

// Of a container, only its highest use was kept, and how much of that was recent.
Json container_spans(const Json& track) {
  Json containers = Json::object();
  for (const auto& [name, lead] : track["containers"].members()) {
    const std::int64_t high = old_number(lead["high"]);
    const std::int64_t before = high - old_number(lead["share"]);
    SpanList spans;
    spans.add(old_number(track["seenAt"]) - Duration(10min).count(), before, before);
    spans.add(old_number(track["seenAt"]), high, high);
    containers.append(name, spans.list);
  }
  return containers;
}

}  // namespace

Result<Done> read_history_of_format_1(const Json& line, Instant latest,
                                      policy::Histories& histories) {
  Json current = line;
  if (line.has("consumer")) {
    const std::vector<Json>& spans = line["spans"].items();
    current.at("spans") = finer_spans(line);
    current.at("containers") = container_spans(line);
    current.at("inherited") = 0;
    current.at("byOldMeasure") = true;
    current.at("endedWith") = line["killedWith"];
    if (!spans.empty()) current.at("usualWhenEnded") = spans.front()["low"];
    if (!spans.empty() && line["born"] == Json(true)) current.at("bornAt") = spans.front()["start"];
  }
  current.erase("leakedAt");
  for (const auto& [owner, time] : line["leakedAt"].members()) {
    current.at("leakedAt").append(consumer_from(owner).name, time);
  }
  for (const auto& [owner, reprieve] : line["reprieves"].members()) {
    current.at("blamed").append(owner, Json::object({{"since", reprieve["at"]},
                                                     {"latest", reprieve["at"]},
                                                     {"roomFrom", reprieve["use"]}}));
  }
  return read_history(current, latest, histories);
}

}  // namespace barostat::store
