#include "agent/store/rule_state.h"

#include <fmt/format.h>

#include "agent/base/documents.h"

namespace barostat::store {
namespace {

using policy::Kind;

// Sums and small multiples of such numbers stay within 64 bits.
constexpr std::int64_t kLargestStoredNumber = std::int64_t{1} << 58;

constexpr std::array<std::pair<Kind, std::string_view>, 4> kPrefixes{
    {{Kind::Leftover, "leftover:"},
     {Kind::Folder, "folder:"},
     {Kind::Images, "images:"},
     {Kind::DeletedFiles, "deleted:"}}};

// One list of fields serves both directions: `field` is a FieldWriter or a FieldParser.
void fields_of(policy::Track& track, auto& field) {
  field("spans", track.spans);
  field("use", track.use);
  field("seenAt", track.seen_at);
  field("bornAt", track.born_at);
  field("inherited", track.inherited);
  field("endedWith", track.ended_with);
  field("usualWhenEnded", track.usual_when_ended);
  field("containers", track.containers);
  field("oomKilledAt", track.oom_killed_at);
  field("inside", track.inside);
  field("byOldMeasure", track.by_old_measure);
}

void fields_of(policy::Writers& writers, auto& field) {
  field("shares", writers.shares);
  field("grownBy", writers.grown_by);
  field("pod", writers.pod);
}

void fields_of(policy::Peak& peak, auto& field) {
  field("use", peak.use);
  field("at", peak.at);
}

void fields_of(policy::Blame& blame, auto& field) {
  field("since", blame.since);
  field("latest", blame.latest);
  field("roomFrom", blame.room_from);
  field("writerReturns", blame.writer_returns);
}

void fields_of(policy::Ahead& ahead, auto& field) {
  field("since", ahead.since);
  field("latest", ahead.latest);
}

void fields_of(policy::History& history, auto& field) {
  field("beganAt", history.began_at);
  field("lookedAt", history.measured_at);
  field("available", history.available);
  field("peaks", history.peaks);
  field("blamed", history.blamed);
  field("leakedAt", history.leaked_at);
  field("nearedLimitAt", history.neared_limit_at);
  field("ahead", history.ahead);
}

void fields_of(policy::TracePoint& point, auto& field) {
  field("time", point.time);
  field("available", point.available);
}

void fields_of(policy::ThresholdState& state, auto& field) {
  field("metSince", state.met_since);
  field("firing", state.firing);
  field("adopted", state.adopted);
  field("lasted", state.lasted);
  field("value", state.value);
}

void fields_of(policy::RateLimiter::Wait& wait, auto& field) {
  field("since", wait.since);
  field("length", wait.length);
}

void fields_of(policy::SignalMonitor& monitor, auto& field) {
  field("latest", monitor.latest);
  field("previous", monitor.previous);
  field("quickSpans", monitor.quick.starts);
  field("steadySpans", monitor.steady.starts);
  field("underHardSince", monitor.under_hard_since);
  field("underSoftSince", monitor.under_soft_since);
  field("firstMeasuredAt", monitor.first_measured_at);
  field("othersSparedAt", monitor.others_spared_at);
}

void fields_of(policy::SignalMemory& memory, auto& field) {
  field("hard", memory.thresholds.node.hard);
  field("soft", memory.thresholds.node.soft);
  field("podsHard", memory.thresholds.pods.hard);
  field("podsSoft", memory.thresholds.pods.soft);
  fields_of(memory.monitors.node, field);
  field("pods", memory.monitors.pods);
  field("refusals", memory.limiter.refusals);
  field("migrations", memory.limiter.migrations);
  field("failures", memory.limiter.failures);
  field("workloads", memory.limiter.workloads);
  field("evictions", memory.limiter.evictions);
  field("failedAt", memory.limiter.failed_at);
  field("due", memory.limiter.due);
  field("forecastAt", memory.forecast_at);
}

void fields_of(policy::Use& use, auto& field) {
  field("byKubelet", use.by_kubelet);
  field("outlivesKill", use.outlives_kill);
  field("swapped", use.swapped);
  field("outside", use.outside);
  field("locked", use.locked);
  field("partial", use.partial);
  field("containers", use.containers);
  field("whyUntouchable", use.why_untouchable);
  field("shares", use.shares);
  field("writer", use.writer);
}

void fields_of(policy::EvictionSettings& settings, auto& field) {
  field("order", settings.order);
  field("withinRequest", settings.evict_within_request);
  field("emergencyKill", settings.emergency_kill);
  field("killScope", settings.kill_scope);
  field("maxPodGrace", settings.max_pod_grace);
  field("maxSoftGrace", settings.max_soft_grace);
  field("protectNamespaces", settings.protect_namespaces);
  field("evictFirstNamespaces", settings.evict_first_namespaces);
  field("protectAnnotationNamespaces", settings.protect_annotation_namespaces);
  field("annotationShieldsElsewhere", settings.annotation_shields_elsewhere);
  field("protectPriority", settings.protect_priority);
}

// Appends to a text. A tree or a string for each value would take most of a save's time.
struct FieldWriter {
  std::string& text;
  Duration shift{};

  // What is left out is read as empty, zero or false.
  template <class T>
  void operator()(std::string_view key, const T& value) {
    if constexpr (requires { value.empty(); }) {
      if (value.empty()) return;
    } else if constexpr (std::same_as<T, Amount> || std::same_as<T, bool>) {
      if (value == T()) return;
    }
    put_member(key, value);
  }
  template <class T>
  void operator()(std::string_view key, const std::optional<T>& value) {
    if (value) put_member(key, *value);
  }

  std::string& begin_item() {
    return text.ends_with('{') || text.ends_with('[') ? text : text += ',';
  }
  void put_member(std::string_view key, const auto& value) {
    begin_item().append("\"").append(key).append("\":");
    put(value);
  }
  void put_number(std::int64_t value) { text += fmt::format_int(value).c_str(); }
  void put(bool value) { text += value ? "true" : "false"; }
  void put(const std::string& value) { text += to_json_text(value); }
  void put(std::int32_t value) { put_number(value); }
  void put(Amount value) { put_number(value.count()); }
  void put(Duration value) { put_number(value.count()); }
  void put(Instant value) { put(value.time_since_epoch() + shift); }
  void put(policy::EvictionOrder value) { put(std::string(name_of(value))); }
  void put(policy::KillScope value) { put(std::string(name_of(value))); }
  // Three numbers a span: its start and its low as changes, and how much higher its high is.
  void put(const policy::Spans& spans) {
    text += '[';
    policy::Span last{Instant(-shift)};
    for (const policy::Span& span : spans) {
      const Amount low = policy::unpacked(span.low);
      for (const std::int64_t number :
           {(span.start - last.start).count(), (low - policy::unpacked(last.low)).count(),
            (policy::unpacked(span.high) - low).count()}) {
        begin_item();
        put_number(number);
      }
      last = span;
    }
    text += ']';
  }
  template <class T>
  void put(const std::vector<T>& values) {
    text += '[';
    for (const T& value : values) {
      begin_item();
      put(value);
    }
    text += ']';
  }
  template <class T>
  void put(const std::map<std::string, T>& values) {
    text += '{';
    for (const auto& [key, value] : values) {
      begin_item().append(to_json_text(key)).append(":");
      put(value);
    }
    text += '}';
  }
  template <class Record>
  void put(const Record& record) {
    text += '{';
    put_fields(record);
    text += '}';
  }
  // The cast lets one list of fields serve both directions. Nothing is changed.
  template <class Record>
  void put_fields(const Record& record) {
    fields_of(const_cast<Record&>(record), *this);
  }
};

struct FieldParser {
  const Json& json;
  Instant latest;
  bool& malformed;

  void operator()(const char* key, auto& value) { inner(json[key]).into(value); }
  [[nodiscard]] FieldParser inner(const Json& part) const { return {part, latest, malformed}; }

  std::int64_t bounded(std::int64_t value) {
    if (value >= -kLargestStoredNumber && value <= kLargestStoredNumber) return value;
    malformed = true;
    return 0;
  }
  std::int64_t integer() {
    return json.is_null() ? 0 : bounded(json.integer().value_or(INT64_MAX));
  }
  void into(bool& value) { value = json == Json(true); }
  void into(std::string& value) { value = json.text(); }
  void into(std::int32_t& value) { value = static_cast<std::int32_t>(integer()); }
  void into(Amount& value) { value = Amount(integer()); }
  void into(Duration& value) { value = Duration(integer()); }
  void into(Instant& value) {
    value = Instant(Duration(integer()));
    malformed = malformed || value > latest;
  }
  void into(policy::EvictionOrder& value) {
    one_of(value, {policy::EvictionOrder::Qos, policy::EvictionOrder::Kubelet});
  }
  void into(policy::KillScope& value) {
    one_of(value, {policy::KillScope::Pods, policy::KillScope::Critical, policy::KillScope::Host});
  }
  template <class Enum>
  void one_of(Enum& value, std::initializer_list<Enum> all) {
    for (const Enum one : all) value = json.text() == name_of(one) ? one : value;
    malformed = malformed || json.text() != name_of(value);
  }
  void into(policy::Spans& spans) {
    const std::vector<Json>& numbers = json.items();
    malformed = malformed || numbers.size() % 3 != 0 || numbers.size() > 3 * kMostStoredSpans;
    spans.clear();
    // With room to grow: if all had to move at once, the holes would double the heap.
    spans.reserve(malformed ? 0 : numbers.size() / 3 * 17 / 16 + 2);
    std::int64_t start = 0;
    std::int64_t low = 0;
    for (std::size_t at = 0; at < numbers.size() && !malformed; at += 3) {
      const std::int64_t gap = inner(numbers[at]).integer();
      const std::int64_t range = inner(numbers[at + 2]).integer();
      start = bounded(start + gap);
      low = bounded(low + inner(numbers[at + 1]).integer());
      spans.push_back({Instant(Duration(start)), policy::packed(Amount(low)),
                       policy::packed(Amount(low + range))});
      malformed = malformed || (at > 0 && gap < 0) || range < 0 || spans.back().start > latest;
    }
  }
  template <class T>
  void into(std::optional<T>& value) {
    if (!json.is_null()) into(value.emplace());
  }
  template <class T>
  void into(std::vector<T>& values) {
    values.clear();
    for (const Json& item : json.items()) inner(item).into(values.emplace_back());
  }
  template <class T>
  void into(std::map<std::string, T>& values) {
    for (const auto& [key, value] : json.members()) inner(value).into(values[key]);
  }
  void into(auto& record) { fields_of(record, *this); }

  static constexpr std::size_t kMostStoredSpans = 1000;
};

Error malformed_state() { return {"a time, an amount or a name is malformed"}; }

std::string text_of_record(const auto& record, Duration shift = {}) {
  std::string text;
  FieldWriter{text, shift}.put(record);
  return text;
}

template <class Record>
Result<Record> read_record(const Json& object) {
  Record record;
  bool malformed = false;
  FieldParser{object, Instant::max(), malformed}.into(record);
  if (malformed) return malformed_state();
  return record;
}

}  // namespace

std::string text_of(const policy::ConsumerId& id) {
  for (const auto& [kind, prefix] : kPrefixes) {
    if (kind == id.kind) return std::string(prefix) + id.name;
  }
  return id.name;
}

policy::ConsumerId consumer_from(const std::string& text) {
  for (const auto& [kind, prefix] : kPrefixes) {
    if (text.starts_with(prefix)) return {kind, text.substr(prefix.size())};
  }
  return {text.empty() ? Kind::Rest : text.starts_with('/') ? Kind::Service : Kind::Pod, text};
}

void write_history(Signal signal, const policy::History& history, Duration shift,
                   const std::function<void(std::string_view)>& on_object) {
  const std::string start = "{\"signal\":" + to_json_text(name_of(signal));
  std::string text = start;
  FieldWriter writer{text, shift};
  writer.put_fields(history);
  on_object(text += '}');
  for (const auto& [id, track] : history.tracks) {
    text = start;
    writer.put_member("consumer", text_of(id));
    writer.put_fields(track);
    if (const auto found = history.writers.find(id); found != history.writers.end()) {
      writer.put_fields(found->second);
    }
    on_object(text += '}');
  }
}

Result<Done> read_history(const Json& object, Instant latest, policy::Histories& histories) {
  const auto signal = parse_signal(object["signal"].text());
  if (!signal) return Done{};
  policy::History& history = histories[*signal];
  bool malformed = false;
  FieldParser parser{object, latest, malformed};
  if (object.has("consumer")) {
    const policy::ConsumerId id = consumer_from(object["consumer"].text());
    parser.into(history.tracks[id]);
    if (id.is_folder()) parser.into(history.writers[id]);
  } else {
    parser.into(history);
  }
  return malformed ? Result<Done>(malformed_state()) : Done{};
}

std::string memory_text(const policy::SignalMemory& memory, Duration shift) {
  return text_of_record(memory, shift);
}

Result<policy::SignalMemory> read_memory(const Json& object) {
  return read_record<policy::SignalMemory>(object);
}

std::string details_text(const policy::Use& use) { return text_of_record(use); }

Result<policy::Use> read_details(const Json& object) { return read_record<policy::Use>(object); }

std::string settings_text(const policy::EvictionSettings& settings) {
  return text_of_record(settings);
}

Result<policy::EvictionSettings> read_settings(const Json& object) {
  return read_record<policy::EvictionSettings>(object);
}

}  // namespace barostat::store
