#include "agent/store/history_file.h"

#include <algorithm>

#include "agent/base/clock.h"
#include "agent/base/documents.h"
#include "agent/base/files.h"
#include "agent/base/text.h"

namespace barostat::store {
namespace {

constexpr const char* kHistoryFileName = "history.jsonl";
constexpr int kHistoryFormat = 1;

Json history_header(const std::string& root) {
  return Json::object({{"format", kHistoryFormat}, {"boot", boot_id()}, {"root", root}});
}

// One list of fields serves both directions: `field` is a FieldWriter or a FieldParser.
void fields_of(policy::Span& span, auto& field) {
  field("start", span.start);
  field("peak", span.peak);
  field("low", span.lowest_peak);
}

void fields_of(policy::Lead& lead, auto& field) {
  field("high", lead.high);
  field("share", lead.share);
}

void fields_of(policy::Reprieve& reprieve, auto& field) {
  field("at", reprieve.at);
  field("use", reprieve.use);
  field("threshold", reprieve.threshold);
  field("recovered", reprieve.recovered);
}

void fields_of(policy::Track& track, auto& field) {
  field("spans", track.spans);
  field("use", track.use);
  field("seenAt", track.seen_at);
  field("born", track.born);
  field("settled", track.settled);
  field("firstUse", track.first_use);
  field("firstPeak", track.first_peak);
  field("lead", track.lead);
  field("highAt", track.high_at);
  field("climbsSince", track.climbs_since);
  field("trough", track.trough);
  field("roseAt", track.rose_at);
  field("roseEarlierAt", track.rose_earlier_at);
  field("killedWith", track.killed_with);
  field("containers", track.containers);
  field("shares", track.shares);
  field("grownBy", track.grown_by);
  field("writer", track.writer);
  field("pod", track.pod);
}

// Tracks have lines of their own, so that no tree of the whole is ever built.
void fields_of(policy::History& history, auto& field) {
  field("beganAt", history.began_at);
  field("lookedAt", history.measured_at);
  field("available", history.available);
  field("signalLagsSince", history.signal_lags_since);
  field("reprieves", history.reprieves);
  field("leakedAt", history.leaked_at);
}

// Appends to the file's text. A tree or a string for each value would take most of a save's time.
struct FieldWriter {
  std::string& text;

  // What is left out is read as empty.
  void operator()(std::string_view key, auto& value) {
    if constexpr (requires { value.empty(); }) {
      if (value.empty()) return;
    }
    begin_item().append("\"").append(key).append("\":");
    put(value);
  }
  template <class T>
  void operator()(std::string_view key, std::optional<T>& value) {
    if (value) (*this)(key, *value);
  }

  std::string& begin_item() {
    return text.ends_with('{') || text.ends_with('[') ? text : text += ',';
  }
  void put(bool value) { text += value ? "true" : "false"; }
  void put(std::string& value) { text += to_json_text(value); }
  void put(Amount value) { text += std::to_string(value.count()); }
  void put(Instant value) { text += std::to_string(value.time_since_epoch().count()); }
  template <class T>
  void put(std::vector<T>& values) {
    text += '[';
    for (T& value : values) {
      begin_item();
      put(value);
    }
    text += ']';
  }
  template <class T>
  void put(std::map<std::string, T>& values) {
    text += '{';
    for (auto& [key, value] : values) {
      begin_item().append(to_json_text(key)).append(":");
      put(value);
    }
    text += '}';
  }
  void put(auto& record) {
    text += '{';
    fields_of(record, *this);
    text += '}';
  }
};

struct FieldParser {
  const Json& json;
  bool& malformed;

  void operator()(const char* key, auto& value) { FieldParser{json[key], malformed}.into(value); }

  std::int64_t integer() {
    malformed = malformed || !json.integer();
    return json.integer().value_or(0);
  }
  void into(bool& value) { value = json == Json(true); }
  void into(std::string& value) { value = json.text(); }
  void into(Amount& value) { value = Amount(integer()); }
  void into(Instant& value) {
    value = Instant(Duration(integer()));
    malformed =
        malformed || value < Instant() || (value > monotonic_now() && value != Instant::max());
  }
  template <class T>
  void into(std::optional<T>& value) {
    if (!json.is_null()) into(value.emplace());
  }
  template <class T>
  void into(std::vector<T>& values) {
    for (const Json& item : json.items()) FieldParser{item, malformed}.into(values.emplace_back());
  }
  template <class T>
  void into(std::map<std::string, T>& values) {
    for (const auto& [key, value] : json.members()) FieldParser{value, malformed}.into(values[key]);
  }
  void into(auto& record) { fields_of(record, *this); }
};

}  // namespace

Result<policy::Histories> read_histories(const std::string& runtime_dir, const std::string& root) {
  const std::string path = join_path(runtime_dir, kHistoryFileName);
  const auto text = read_file(path, kMaxManifestFileSize);
  if (!text) return text.error();
  policy::Histories histories;
  bool header_seen = false;
  for (const std::string_view line : split(trim(*text), '\n')) {
    const auto json = parse_json(line, path);
    if (!json) return json.error();
    if (!std::exchange(header_seen, true)) {
      if (*json == history_header(root)) continue;
      return Error{printable(path) + ": it is from another boot, host root or format"};
    }
    const auto signal = parse_signal((*json)["signal"].text());
    if (!signal) continue;
    bool malformed = false;
    FieldParser parser{*json, malformed};
    if (json->has("consumer")) {
      parser.into(histories[*signal].tracks[(*json)["consumer"].text()]);
    } else {
      parser.into(histories[*signal]);
    }
    if (malformed) return Error{printable(path) + ": a time or an amount is malformed"};
  }
  return histories;
}

Result<Done> write_histories(const std::string& runtime_dir, const std::string& root,
                             policy::Histories histories) {
  std::string text = to_json_text(history_header(root)) + "\n";
  for (const Signal signal : kEvictionSignals) {
    const std::string of_signal = "{\"signal\":" + to_json_text(name_of(signal));
    const auto add_line = [&](const std::string& start, auto& record) {
      FieldWriter writer{text += start};
      fields_of(record, writer);
      text += "}\n";
    };
    add_line(of_signal, histories[signal]);
    for (auto& [consumer, track] : histories[signal].tracks) {
      add_line(of_signal + ",\"consumer\":" + to_json_text(consumer), track);
    }
  }
  return replace_file(join_path(runtime_dir, kHistoryFileName), text, 0600);
}

}  // namespace barostat::store
