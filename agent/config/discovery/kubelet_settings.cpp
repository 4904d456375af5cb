#include "agent/config/discovery/kubelet_settings.h"

#include <fmt/core.h>

#include <array>
#include <cerrno>

#include "agent/base/documents.h"
#include "agent/base/files.h"
#include "agent/base/text.h"
#include "agent/config/values.h"

namespace barostat::config {
namespace {

struct KubeletField {
  std::string_view name;
  std::string_view flag;  // empty if it has none
  std::optional<SignalMap> map;
};

constexpr std::array<KubeletField, 9> kKubeletFields{{
    {"evictionHard", "--eviction-hard", SignalMap::Hard},
    {"evictionSoft", "--eviction-soft", SignalMap::Soft},
    {"evictionSoftGracePeriod", "--eviction-soft-grace-period", SignalMap::SoftGrace},
    {"evictionMinimumReclaim", "--eviction-minimum-reclaim", SignalMap::MinimumReclaim},
    {"evictionPressureTransitionPeriod", "--eviction-pressure-transition-period", {}},
    {"evictionMaxPodGracePeriod", "--eviction-max-pod-grace-period", {}},
    {"cgroupRoot", "--cgroup-root", {}},
    {"containerRuntimeEndpoint", "--container-runtime-endpoint", {}},
    {"podLogsDir", "", {}},
}};

constexpr int kMaxDropInDepth = 8;

// A file or folder of the kubelet's.
struct KubeletPath {
  std::string located;
  bool given = false;
};

struct KubeletValue {
  std::string text;
  std::string place;
  bool given = false;
};

// A file that we may not look at is not absent.
bool is_absent(const std::string& path) { return !path_exists(path) && errno != EACCES; }

Result<Json> kubelet_document(const std::string& path, bool may_be_empty) {
  const auto documents = read_documents(path, kMaxConfigFileSize);
  if (!documents) return documents.error();
  if (documents->empty() && !may_be_empty) return Error{printable(path) + ": the file is empty"};
  if (documents->empty()) return Json::object();
  for (const Json& document : *documents) {
    if (document["kind"].text() == "KubeletConfiguration") return document;
    if (document["kubeletconfig"].is_object()) return document["kubeletconfig"];  // from /configz
  }
  const Json& first = documents->front();
  if (first.is_object() && !first.has("kind")) return first;
  return Error{
      fmt::format("{}:{}: not a KubeletConfiguration: name the file of the kubelet's --config flag",
                  printable(path), first.line())};
}

// Merges the kubelet's sources in its own way, and parses only the values that are left.
class KubeletMerge {
 public:
  KubeletMerge(HostFiles& files, bool strict) : files_(files), strict_(strict) {}

  void add_config(const KubeletPath& file, bool brings_defaults) {
    if (file.located.empty() || is_absent(file.located)) return;
    // The kubelet refuses an empty config, so that one is being written.
    const auto document = kubelet_document(file.located, file.given || !brings_defaults);
    if (!document) return unreadable(document.error().message, file.given);
    files_.note_source(file.located);
    if (brings_defaults && ((*document)["evictionHard"].is_null() ||
                            (*document)["mergeDefaultEvictionSettings"].boolean() == true)) {
      has_default_thresholds_ = true;
    }
    if (const Json& behavior = (*document)["memorySwap"]["swapBehavior"]; !behavior.is_null()) {
      lets_pods_swap_ = behavior.text() == "LimitedSwap";
    }
    for (const auto& field : kKubeletFields) {
      if (document->has(field.name)) add_field(field, (*document)[field.name], file);
    }
  }

  void add_drop_ins(const KubeletPath& folder, int depth = 0) {
    if (folder.located.empty() || !is_folder(folder.located) || depth > kMaxDropInDepth) return;
    const auto names = list_folder(folder.located);
    if (!names) return unreadable(names.error().message, folder.given);
    files_.note_looked_at(join_path(folder.located, "*"));
    for (const auto& name : *names) {
      const KubeletPath entry{join_path(folder.located, name), folder.given};
      if (is_folder(entry.located)) {
        add_drop_ins(entry, depth + 1);
      } else if (name.ends_with(".conf")) {
        add_config(entry, false);
      }
    }
  }

  // A flag replaces the whole map.
  void add_flags(const CommandLine& command) {
    for (const auto& field : kKubeletFields) {
      const auto values =
          field.flag.empty() ? std::vector<std::string>() : command.values(field.flag);
      if (values.empty()) continue;
      const std::string place = fmt::format("{}: {}", printable(command.source), field.flag);
      if (!field.map) {
        scalars_[field.name] = {values.back(), place};
        continue;
      }
      const auto entries = split_signal_entries(*field.map, join(values, ","));
      if (!entries) {
        unreadable(fmt::format("{}: {}", place, entries.error().message), false);
        continue;
      }
      forget(*field.map);
      for (const auto& entry : *entries) maps_[*field.map][entry.signal] = {entry.value, place};
    }
  }

  KubeletSettings finish() {
    KubeletSettings settings{.cgroup_root = scalars_["cgroupRoot"].text,
                             .pod_logs_dir = scalars_["podLogsDir"].text,
                             .runtime_endpoint = scalars_["containerRuntimeEndpoint"].text,
                             .lets_pods_swap = lets_pods_swap_};
    ThresholdLayer& layer = settings.thresholds;
    for (const auto& [map, entries] : maps_) {
      for (const auto& [signal, value] : entries) {
        const auto set = set_entry(layer, map, {signal, value.text}, value.place);
        if (set) continue;
        fault(value, set.error().message);
        if (map == SignalMap::Hard) doubt_threshold(layer, signal, value.place + ": unreadable");
      }
    }
    if (!unreadable_.empty()) doubt_thresholds(layer, unreadable_);
    layer.transition_period = period("evictionPressureTransitionPeriod", parse_duration);
    layer.max_pod_grace = period("evictionMaxPodGracePeriod", parse_grace_limit);
    for (const Signal signal : kEvictionSignals) {
      NamedSignal& named = layer.signals[signal];
      drop_discovered_soft_without_grace(signal, named);
      const bool by_default = has_default_thresholds_ && signal != Signal::PidAvailable;
      settings.guards[signal] = (named.hard ? named.hard->value.has_value() : by_default) ||
                                (named.soft && named.soft->value);
    }
    return settings;
  }

 private:
  void fault(const std::string& message, bool given) {
    if (given && strict_) throw InputError(message);
    files_.note_fault(message);
  }

  // A whole source, which may have named any threshold.
  void unreadable(const std::string& message, bool given) {
    fault(message, given);
    unreadable_ = message;
  }

  void fault(const KubeletValue& value, const std::string& cause) {
    fault(fmt::format("{}: {}", value.place, cause), value.given);
  }

  void forget(SignalMap map) {
    maps_.erase(map);
    if (map != SignalMap::Hard) return;
    has_default_thresholds_ = false;
    unreadable_.clear();
  }

  // As a JSON merge patch: maps merge key by key, and null removes.
  void add_field(const KubeletField& field, const Json& value, const KubeletPath& file) {
    const auto placed = [&](const Json& json) {
      return KubeletValue{
          std::string(trim(json.text())),
          fmt::format("{}:{}: {}", printable(file.located), json.line(), field.name), file.given};
    };
    if (!field.map) {
      if (value.is_object() || value.is_array())
        return fault(placed(value), "write a single value");
      scalars_[field.name] = placed(value);
    } else if (value.is_null()) {
      maps_.erase(*field.map);
    } else if (!value.is_object()) {
      unreadable(placed(value).place +
                     ": not a map: write a line such as `memory.available: VALUE` below it",
                 file.given);
    } else {
      for (const auto& [signal, entry] : value.members()) {
        if (entry.is_null()) {
          maps_[*field.map].erase(signal);
        } else {
          maps_[*field.map][signal] = placed(entry);
        }
      }
    }
  }

  // Zero means unset: kubeadm writes "0s" for every period that it leaves alone.
  std::optional<Duration> period(std::string_view field,
                                 Result<Duration> (*parse)(std::string_view)) {
    const KubeletValue& value = scalars_[field];
    if (value.text.empty()) return std::nullopt;
    const auto parsed = parse(value.text);
    if (!parsed) fault(value, parsed.error().message);
    if (!parsed || *parsed == Duration::zero()) return std::nullopt;
    return *parsed;
  }

  // One from a given file stays: barostat's own settings may supply the grace, or else refuse it.
  void drop_discovered_soft_without_grace(Signal signal, NamedSignal& named) {
    if (!named.soft || !named.soft->value || named.soft_grace) return;
    const KubeletValue& value = maps_[SignalMap::Soft][std::string(name_of(signal))];
    if (value.given) return;
    fault(value, fmt::format("{} has no grace period", name_of(signal)));
    named.soft.reset();
  }

  HostFiles& files_;
  bool strict_;
  std::string unreadable_;
  std::map<SignalMap, std::map<std::string, KubeletValue>> maps_;
  std::map<std::string_view, KubeletValue> scalars_;
  bool has_default_thresholds_ = false;
  bool lets_pods_swap_ = false;
};

}  // namespace

KubeletSettings read_kubelet_settings(HostFiles& files, const Distribution& distribution,
                                      const Choices& choices) {
  const auto choose = [&](const Given& given, const std::string& discovered) {
    if (given) return KubeletPath{files.answers(given.value) ? given.value : "", true};
    return KubeletPath{discovered.empty() ? "" : files.follow(discovered)};
  };
  const CommandLine& flags = distribution.kubelet;
  const KubeletPath config =
      choose(choices.kubelet_config, flags.value("--config", distribution.kubelet_config));
  const KubeletPath drop_ins = choose(choices.kubelet_config_dir,
                                      flags.value("--config-dir", distribution.kubelet_config_dir));
  const KubeletPath generated = choose({}, distribution.generated_config_dir);

  KubeletMerge merge(files, choices.strict);
  if (!distribution.built_in_eviction_hard.empty()) {
    merge.add_flags({{"--eviction-hard", distribution.built_in_eviction_hard}, distribution.name});
  }
  merge.add_drop_ins(generated);
  if (is_folder(config.located)) {
    merge.add_drop_ins(config);
  } else {
    merge.add_config(config, distribution.generated_config_dir.empty());
  }
  if (drop_ins.given || drop_ins.located != generated.located) merge.add_drop_ins(drop_ins);
  merge.add_flags(flags);
  KubeletSettings settings = merge.finish();
  if (path_exists(config.located)) settings.config_file = config.located;
  return settings;
}

}  // namespace barostat::config
