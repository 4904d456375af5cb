#include "probes/cni.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>

#include "agent/base/documents.h"
#include "agent/base/files.h"
#include "agent/base/host_paths.h"
#include "agent/base/text.h"
#include "probes/cni_config.h"

namespace barostat::probes {
namespace {

// The answer, where it is not "ready": either evidence of a fault, or unknown.
using CniTrouble = Reading<CniSample>;
template <class T>
using CniStep = Result<T, CniTrouble>;

CniTrouble cni_not_ready(std::string_view reason, std::string_view message) {
  return CniSample{false, std::string(reason), printable(message)};
}

CniTrouble cni_unknown(const Error& error) { return CniTrouble::unknown(printable(error.message)); }

// One reading's look at the host.
struct CniSurvey {
  const HostLayout& host;
  std::vector<std::string> paths;  // all that the verdict rests on, found or not
};

struct FoundFile {
  std::string path;
  mode_t mode = 0;
};

Result<FoundFile> find_cni_file(CniSurvey& survey, const std::string& path) {
  survey.paths.push_back(path);
  // On the host itself the kernel follows the links, in one call.
  const auto resolved =
      survey.host.root == "/" ? Result<std::string>(path) : resolve_in_root(survey.host.root, path);
  if (!resolved) return resolved.error();
  struct stat about {};
  if (stat(resolved->c_str(), &about) != 0) return errno_error(path);
  return FoundFile{*resolved, about.st_mode};
}

// In the order in which a runtime tries them.
Result<std::vector<std::string>> list_cni_configs(CniSurvey& survey, const std::string& folder) {
  const auto found = find_cni_file(survey, folder);
  if (!found) return found.error();
  auto names = list_folder(found->path);
  if (!names) return names;
  std::vector<std::string> paths;
  for (const std::string& name : *names) {
    if (!is_cni_config_name(name)) continue;
    struct stat about {};
    if (lstat(join_path(found->path, name).c_str(), &about) == 0 && S_ISDIR(about.st_mode))
      continue;
    paths.push_back(join_path(folder, name));
  }
  return paths;
}

CniStep<CniNetwork> load_cni_file(CniSurvey& survey, const std::string& path) {
  const auto failed = [](const Error& error) {
    return says_missing(error) ? cni_not_ready("CNIConfigInvalid", error.message)
                               : cni_unknown(error);
  };
  const auto found = find_cni_file(survey, path);
  if (!found) return failed(found.error());
  if (!S_ISREG(found->mode)) return cni_not_ready("CNIConfigInvalid", path + ": not a file");
  const auto text = read_file(found->path, kMaxConfigFileSize);
  if (!text) return failed(text.error());
  auto network = parse_cni_config(*text, path);
  if (!network) return cni_not_ready("CNIConfigInvalid", network.error().message);
  return std::move(*network);
}

// Only recent runtimes read plugins from the network's folder, so beside inline ones they are not
// demanded.
CniStep<CniNetwork> load_cni_network(CniSurvey& survey, const std::string& path) {
  auto network = load_cni_file(survey, path);
  if (!network || !network->plugins.empty()) return network;
  const auto files =
      list_cni_configs(survey, join_path(survey.host.cni_conf_dir.path, network->name));
  if (!files && !says_missing(files.error())) return cni_unknown(files.error());
  for (const std::string& file : files ? *files : std::vector<std::string>()) {
    if (!file.ends_with(".conf")) continue;
    auto single = load_cni_file(survey, file);
    if (!single) return single;
    network->plugins.push_back(single->plugins.front());
  }
  if (network->plugins.empty())
    return cni_not_ready("CNIConfigInvalid", path + ": lists no plugins");
  return network;
}

// As libcni: the first regular file of that name is the one that runs.
CniStep<Done> check_cni_binary(CniSurvey& survey, const std::string& type,
                               const std::string& config) {
  if (type.find_first_of(std::string_view("/\0", 2)) != std::string::npos) {
    return cni_not_ready("CNIConfigInvalid",
                         fmt::format("{}: {} is no plugin name", config, in_quotes(type)));
  }
  std::vector<std::string> searched;
  for (const HostPath& folder : survey.host.cni_bin_dirs) {
    const std::string path = join_path(folder.path, type);
    const auto found = find_cni_file(survey, path);
    if (!found && !says_missing(found.error())) return cni_unknown(found.error());
    if (found && S_ISREG(found->mode)) {
      if ((found->mode & (S_IXUSR | S_IXGRP | S_IXOTH)) != 0) return Done{};
      return cni_not_ready("CNIPluginMissing",
                           fmt::format("{} needs {}, which is not executable", config, path));
    }
    if (!folder.guessed || find_cni_file(survey, folder.path)) searched.push_back(folder.path);
  }
  if (searched.empty()) {
    return cni_unknown({"no folder of CNI plugins is in its usual place; set --cni-bin-dir"});
  }
  return cni_not_ready("CNIPluginMissing",
                       fmt::format("{} needs the plugin {}, which is not in {}", config,
                                   in_quotes(type), join(searched, " or ")));
}

// What a runtime that checks anything checks before it picks a network.
CniStep<Done> check_cni_plugins(CniSurvey& survey, const CniNetwork& network,
                                const std::string& config) {
  for (const CniPlugin& plugin : network.plugins) {
    if (auto binary = check_cni_binary(survey, plugin.type, config); !binary) return binary;
  }
  return Done{};
}

// What no runtime checks, and each new pod fails without.
Reading<CniSample> check_cni_helpers(CniSurvey& survey, const CniNetwork& network,
                                     const std::string& config) {
  CniSample ready{true, "", printable(config)};
  for (const CniPlugin& plugin : network.plugins) {
    if (plugin.host_local_ipam && !ready.host_local) {
      ready.host_local = {network.name, *plugin.host_local_ipam, plugin.subnet_file};
    }
    for (const std::string& helper : plugin.helpers) {
      if (auto binary = check_cni_binary(survey, helper, config); !binary) return binary.error();
    }
    if (plugin.subnet_file.empty()) continue;
    const std::string path = join_path(survey.host.root, plugin.subnet_file);
    const auto found = find_cni_file(survey, path);
    if (found) continue;
    if (!says_missing(found.error())) return cni_unknown(found.error());
    return cni_not_ready("CNISubnetFileMissing",
                         fmt::format("{} needs {}, which flannel has not written", config, path));
  }
  return ready;
}

// containerd takes the first file, good or bad.
Reading<CniSample> judge_as_containerd(CniSurvey& survey, const std::string& config) {
  const auto network = load_cni_network(survey, config);
  if (!network) return network.error();
  if (const auto plugins = check_cni_plugins(survey, *network, config); !plugins) {
    return plugins.error();
  }
  return check_cni_helpers(survey, *network, config);
}

// CRI-O passes over a file that is invalid or lacks a plugin, and may want a network by name.
Reading<CniSample> judge_as_crio(CniSurvey& survey, const std::vector<std::string>& configs) {
  const std::string& wanted = survey.host.cni_default_network;
  std::vector<CniTrouble> passed_over;
  for (const std::string& config : configs) {
    const auto network = load_cni_network(survey, config);
    if (network && !wanted.empty()) {
      const std::string file_name = config.substr(config.rfind('/') + 1);
      if (wanted != (network->name.empty() ? file_name : network->name)) continue;
    }
    const auto usable = network ? check_cni_plugins(survey, *network, config) : network.error();
    if (usable) return check_cni_helpers(survey, *network, config);
    if (!usable.error()) return usable.error();  // unknown: it may be the one in use
    passed_over.push_back(usable.error());
  }
  if (!passed_over.empty()) return passed_over.front();
  return cni_not_ready(
      "CNIConfigMissing",
      fmt::format("no network named {} in {}", in_quotes(wanted), survey.host.cni_conf_dir.path));
}

Reading<CniSample> judge_cni(CniSurvey& survey) {
  const HostPath& folder = survey.host.cni_conf_dir;
  const auto configs = list_cni_configs(survey, folder.path);
  if (!configs) {
    if (!says_missing(configs.error())) return cni_unknown(configs.error());
    if (!folder.guessed) return cni_not_ready("CNIConfigMissing", configs.error().message);
    return cni_unknown(
        {folder.path + " does not exist; if the CNI config is elsewhere, set --cni-conf-dir"});
  }
  if (configs->empty()) {
    return cni_not_ready("CNIConfigMissing", "no .conf, .conflist or .json file in " + folder.path);
  }
  return survey.host.runtime == Runtime::Crio ? judge_as_crio(survey, *configs)
                                              : judge_as_containerd(survey, configs->front());
}

bool cni_folders_are_guessed(const HostLayout& host) {
  return host.cni_conf_dir.guessed ||
         std::any_of(host.cni_bin_dirs.begin(), host.cni_bin_dirs.end(),
                     [](const HostPath& folder) { return folder.guessed; });
}

}  // namespace

Reading<CniSample> read_cni(const HostLayout& host) {
  if (!host.cni_probe) return Reading<CniSample>::unsupported("switched off by --cni-probe=false");
  if (!host.runtime_unknown_why.empty() && cni_folders_are_guessed(host)) {
    return cni_unknown({host.runtime_unknown_why});
  }
  CniSurvey survey{host};
  auto verdict = judge_cni(survey);
  if (!verdict || verdict->ready) return verdict;
  if (host.runtime_awaits_restart) {
    return cni_unknown(
        {"the runtime has not restarted since its CNI folders were changed. In the new ones: " +
         verdict->message});
  }
  CniSample fault = *verdict;
  fault.changed_at = host.cni_moved_at;
  for (const HostPath& folder : host.cni_bin_dirs) survey.paths.push_back(folder.path);
  for (const std::string& path : survey.paths) {
    fault.changed_at = std::max(fault.changed_at, last_change_of(host.root, path));
  }
  return fault;
}

}  // namespace barostat::probes
