#include "agent/config/load.h"

#include <fmt/core.h>

#include <cerrno>
#include <cstdlib>

#include "agent/base/documents.h"
#include "agent/base/files.h"
#include "agent/base/host_paths.h"
#include "agent/base/text.h"
#include "agent/config/choices.h"
#include "agent/config/cluster_files.h"
#include "agent/config/discovery/discover.h"
#include "agent/config/ini.h"
#include "agent/config/keys.h"
#include "probes/dead_mounts.h"

namespace barostat::config {
namespace {

constexpr std::string_view kDefaultConfigFile = "/etc/barostat/barostat.conf";

[[noreturn]] void refuse_given(const Given& given, std::string_view cause) {
  throw InputError(fmt::format("{}: \"{}\" {}", given.place, printable(given.value), cause));
}

// A mount that does not answer, or has shut down, is trouble to report and not a wrong setting.
bool can_look_at(const Given& path) {
  return path && !probes::is_on_dead_mount(path.value) && (path_exists(path.value) || errno != EIO);
}

void require_existing(const Given& path) {
  if (can_look_at(path) && !path_exists(path.value)) {
    refuse_given(path, "does not exist: correct the path, or leave it out for the default");
  }
}

void require_folder(const Given& path) {
  require_existing(path);
  if (can_look_at(path) && !is_folder(path.value)) refuse_given(path, "is not a folder: name one");
}

Given last_flag(const FlagValues& flags, const std::string& name) {
  const auto found = flags.find(name);
  if (found == flags.end() || found->second.empty()) return {};
  return {found->second.back(), "--" + name};
}

// A symlink to nothing, at any step of the path, is a file that was meant to be there.
bool is_named(const std::string& path) {
  const auto nearest = resolve_nearest("/", path);
  return nearest ? !nearest->is_parent : nearest.error().system_code != ENOTDIR;
}

std::vector<std::string> config_files(const FlagValues& flags) {
  const std::string main = main_config_path(flags);
  std::vector<std::string> files;
  if (is_named(main)) files.push_back(main);
  const std::string folder = join_path(parent_folder(main), "conf.d");
  const auto names = list_folder(folder);
  // Reading it then gives the error.
  if (!names && names.error().system_code != ENOTDIR && is_named(folder)) files.push_back(folder);
  if (!names) return files;
  for (const auto& name : *names) {
    const std::string path = join_path(folder, name);
    if (name.ends_with(".conf") && !name.starts_with('.') && !is_folder(path)) {
      files.push_back(path);
    }
  }
  return files;
}

std::vector<ConfigFile> read_config_files(const FlagValues& flags) {
  require_existing(last_flag(flags, "config"));
  std::vector<ConfigFile> files;
  for (const auto& path : config_files(flags)) {
    files.push_back({path, read_file(path, kMaxConfigFileSize).or_throw()});
  }
  return files;
}

void assign_file(Choices& choices, const ConfigFile& file) {
  for (const auto& assignment : parse_ini(file.text, file.path).or_throw()) {
    assign(choices, assignment);
  }
}

void assign_cluster_files(Choices& choices, const std::vector<ConfigFile>& files) {
  for (const ConfigFile& file : files) {
    for (Assignment& assignment : parse_ini(file.text, file.path).or_throw()) {
      assignment.from_cluster = true;
      if (assignment.key != kSelectorKey) assign(choices, assignment);
    }
  }
}

std::string sound_lines(const std::string& path) {
  const auto saved = read_file(path, kMaxConfigFileSize);
  const std::string text = saved ? normalize_saved_text(*saved) : "";
  std::string sound;
  for (const std::string_view line : split(text, '\n')) {
    try {
      Choices trial;
      assign_file(trial, {path, std::string(line)});
      (sound += line) += '\n';
    } catch (const InputError&) {
      sound += '\n';  // keeps the numbers of the other lines
    }
  }
  return sound;
}

Choices read_choices(const FlagValues& flags, const std::vector<ConfigFile>& files,
                     Settings base = {}) {
  Choices choices{std::move(base)};
  assign_cluster_files(choices, choices.settings.cluster_texts);
  if (const char* folders = std::getenv("STATE_DIRECTORY")) {
    choices.settings.state_dir = split(folders, ':').front();
  }
  for (const ConfigFile& file : files) {
    assign_file(choices, file);
    choices.settings.config_files.push_back(file.path);
  }
  choices.settings.config_texts = files;
  for (const Key& key : all_keys()) {
    const auto found = flags.find(std::string(key.name));
    if (found == flags.end()) continue;
    for (const auto& value : found->second) assign(choices, {found->first, value});
  }
  return choices;
}

Choices salvage_choices(const FlagValues& flags) {
  std::vector<ConfigFile> sound;
  for (const auto& path : config_files(flags)) sound.push_back({path, sound_lines(path)});
  return read_choices(flags, sound);
}

Taint further_taint(const Given& spec) {
  const auto taint = parse_taint(spec.value);
  if (!taint) throw InputError(fmt::format("{}: {}", spec.place, taint.error().message));
  if (!taint->key.starts_with("barostat/")) {
    refuse_given(spec, "is not a key of barostat's: write barostat/NAME[=VALUE]:EFFECT");
  }
  for (const Condition condition : kConditions) {
    // The network condition has no own key: its taint is always the standard one.
    if (condition != Condition::Network && taint->effect == Effect::NoSchedule &&
        taint->key == own_taint_key(condition)) {
      refuse_given(spec, "is a taint that barostat sets itself: choose another name or effect");
    }
  }
  return *taint;
}

PerCondition<std::vector<Taint>> checked_further_taints(const Choices& choices) {
  PerCondition<std::vector<Taint>> taints;
  std::map<std::pair<std::string, Effect>, std::string> places;
  for (const Condition condition : kConditions) {
    for (const Given& spec : choices.further_taints[condition].items) {
      Taint taint = further_taint(spec);
      const auto [first, is_new] = places.emplace(std::pair(taint.key, taint.effect), spec.place);
      if (!is_new) {
        refuse_given(spec, fmt::format("has the key and effect of a taint in {}: rename one",
                                       first->second));
      }
      taints[condition].push_back(std::move(taint));
    }
  }
  return taints;
}

void settle_client(const Choices& choices, Settings& settings) {
  const bool local = settings.client == ClientKind::Local;
  if (local && !choices.local_dir) {
    refuse_given(choices.client, "needs a folder: give --local-dir DIR");
  }
  // Falling back to a real cluster would surprise someone who meant a trial.
  if (choices.local_dir && !choices.client) {
    refuse_given(choices.local_dir, "is only for the local client: add --client local");
  }
  if (local) settings.local_dir = choices.local_dir.value;
  if (choices.kubeconfig) {
    settings.kubeconfig_candidates = {choices.kubeconfig.value};
    settings.kubeconfig_given = true;
  }
}

// The kubelet's layer comes first.
void settle_thresholds(const std::vector<ThresholdLayer>& layers, bool strict, Settings& settings) {
  // The grace may have been the kubelet's, and have gone since these settings were accepted.
  settings.pressure.thresholds =
      merge_thresholds(layers, strict ? nullptr : &settings.warnings).or_throw();
  std::vector<std::string> said_above;
  settings.pressure.inherited = merge_thresholds({layers.front()}, &said_above).or_throw();
  for (const ThresholdLayer& layer : layers) {
    settings.notes.insert(settings.notes.end(), layer.notes.begin(), layer.notes.end());
  }
  settings.slips = slips_in(layers);
}

void settle_kubelet_periods(const ThresholdLayer& kubelet, Settings& settings) {
  if (kubelet.transition_period && !settings.pressure.transition_period_given) {
    settings.pressure.transition_period = *kubelet.transition_period;
  }
  settings.eviction.max_soft_grace = kubelet.max_pod_grace;
}

void settle_namespaces(const Choices& choices, policy::EvictionSettings& eviction) {
  const auto settle_list = [](const GivenList& list, policy::NamespacePatterns& patterns) {
    if (!list.source) return;
    patterns.clear();
    for (const Given& pattern : list.items) patterns.push_back(pattern.value);
  };
  settle_list(choices.protect_namespaces, eviction.protect_namespaces);
  settle_list(choices.evict_first_namespaces, eviction.evict_first_namespaces);
  settle_list(choices.protect_annotation_namespaces, eviction.protect_annotation_namespaces);
  if (choices.protect_annotation_namespaces.source) eviction.annotation_shields_elsewhere = false;
}

void require_named_paths(const Choices& choices) {
  require_folder(choices.kubelet_config_dir);
  require_existing(choices.nodefs_path);
  require_existing(choices.imagefs_path);
  require_existing(choices.kubelet_config);
}

Settings settle(const Choices& choices, const std::shared_ptr<const HostMemory>& memory) {
  require_folder(choices.host_root);
  if (choices.strict) require_named_paths(choices);

  Settings settings = choices.settings;
  settings.host_memory = memory;
  settings.further_taints = checked_further_taints(choices);
  const ThresholdLayer kubelet_thresholds = discover(choices, settings);
  settle_client(choices, settings);
  settle_thresholds({kubelet_thresholds, choices.cluster_thresholds, choices.file_thresholds,
                     choices.flag_thresholds},
                    choices.strict || choices.cluster_is_new, settings);
  settings.host_mode = settings.mode;
  settings.mode = std::min(settings.mode, choices.cluster_mode);
  settle_kubelet_periods(kubelet_thresholds, settings);
  settle_namespaces(choices, settings.eviction);
  return settings;
}

Settings settle_again(const FlagValues& flags, const Settings& accepted,
                      const std::vector<ConfigFile>& cluster_texts, bool cluster_is_new) {
  Choices choices = read_choices(flags, accepted.config_texts, {.cluster_texts = cluster_texts});
  choices.strict = false;
  choices.cluster_is_new = cluster_is_new;
  return settle(choices, accepted.host_memory);
}

}  // namespace

Settings load_settings(const FlagValues& flags) { return reload_settings(flags, {}); }

Settings reload_settings(const FlagValues& flags, const Settings& running) {
  // The host's files must be sound by themselves, as the cluster's settings may go at any time.
  Settings own = settle(read_choices(flags, read_config_files(flags)), running.host_memory);
  if (running.cluster_texts.empty()) return own;
  return settle_again(flags, own, running.cluster_texts, false);
}

Settings rediscover(const FlagValues& flags, const Settings& accepted) {
  return settle_again(flags, accepted, accepted.cluster_texts, false);
}

Settings with_cluster_texts(const FlagValues& flags, const Settings& accepted,
                            const std::vector<ConfigFile>& texts) {
  return settle_again(flags, accepted, texts, true);
}

std::vector<std::string> review_cluster_texts(const std::vector<ConfigFile>& texts) {
  const Choices choices = read_choices({}, {}, {.cluster_texts = texts});
  checked_further_taints(choices);
  std::vector<std::string> warnings = slips_in({choices.cluster_thresholds});
  // A node's kubelet may have the grace period that a soft threshold lacks here.
  if (const auto merged = merge_thresholds({choices.cluster_thresholds}); !merged)
    warnings.push_back(merged.error().message + ", unless each node has one");
  return warnings;
}

Settings salvage_settings(const FlagValues& flags) {
  Choices choices = salvage_choices(flags);
  choices.strict = false;
  // Lines that are each sound may still not fit together.
  choices.file_thresholds = {};
  choices.further_taints = {};
  return settle(choices, nullptr);
}

Settings override_settings(const FlagValues& flags, Settings base) {
  const auto files =
      flags.contains("config") ? read_config_files(flags) : std::vector<ConfigFile>();
  const Choices choices = read_choices(flags, files, std::move(base));
  Settings settings = choices.settings;
  settings.pressure.thresholds =
      merge_thresholds({choices.file_thresholds, choices.flag_thresholds}, nullptr,
                       settings.pressure.thresholds)
          .or_throw();
  settle_namespaces(choices, settings.eviction);
  return settings;
}

bool blames_config_files(const FlagValues& flags) {
  try {
    require_existing(last_flag(flags, "config"));
    require_named_paths(read_choices(flags, {}));
    return true;
  } catch (const InputError&) {
    return false;
  }
}

std::string named_state_folder(const FlagValues& flags) {
  return salvage_choices(flags).settings.state_dir;
}

std::string main_config_path(const FlagValues& flags) {
  if (const Given given = last_flag(flags, "config")) return given.value;
  const Given root = last_flag(flags, "host-root");
  return join_path(root ? root.value : "/", kDefaultConfigFile);
}

}  // namespace barostat::config
