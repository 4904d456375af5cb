#include "agent/store/last_good.h"

#include <fmt/core.h>

#include <cerrno>

#include "agent/base/text.h"

namespace barostat::store {
namespace {

constexpr const char* kLastGoodName = "last-good-settings.json";
constexpr const char* kClusterCopyName = "cluster-settings.json";

Json stored_texts(const std::vector<config::ConfigFile>& texts) {
  Json files = Json::array();
  for (const config::ConfigFile& file : texts) {
    files.push_back(Json::object({{"path", file.path}, {"text", normalize_saved_text(file.text)}}));
  }
  return files;
}

std::vector<config::ConfigFile> restored_texts(const Json& files) {
  std::vector<config::ConfigFile> texts;
  for (const Json& file : files.items())
    texts.push_back({file["path"].text(), file["text"].text()});
  return texts;
}

}  // namespace

StateFile last_good_file(const config::FlagValues& flags, const config::Settings& accepted) {
  return json_file(kLastGoodName, Json::object({{"config", config::main_config_path(flags)},
                                                {"files", stored_texts(accepted.config_texts)}}));
}

Result<config::Settings> load_last_good(const config::FlagValues& flags,
                                        const std::string& folder) {
  const auto stored = load_json_file(folder, kLastGoodName);
  if (!stored) return stored.error();
  // Taken for no files at all, a damaged copy would mean the defaults.
  if ((*stored)["config"].text() != config::main_config_path(flags) ||
      !(*stored)["files"].is_array()) {
    return Error{printable(folder) + " has no copy of " +
                 printable(config::main_config_path(flags))};
  }
  try {
    const config::Settings accepted{.config_texts = restored_texts((*stored)["files"])};
    return with_cluster_copy(flags, config::rediscover(flags, accepted), folder);
  } catch (const InputError& error) {
    return Error{error.what()};
  }
}

StateFile cluster_copy_file(const config::Settings& accepted) {
  return json_file(kClusterCopyName,
                   Json::object({{"files", stored_texts(accepted.cluster_texts)}}));
}

config::Settings with_cluster_copy(const config::FlagValues& flags, config::Settings own,
                                   const std::string& folder) {
  if (!own.reads_cluster) return own;
  auto stored = load_json_file(folder, kClusterCopyName);
  const int code = stored ? 0 : stored.error().system_code;
  if (code == ENOENT || code == ENOTDIR || code == EACCES) return own;
  try {
    config::Settings with_copy = own;
    with_copy.cluster_texts = restored_texts(std::move(stored).or_throw()["files"]);
    with_copy = config::rediscover(flags, with_copy);
    with_copy.has_cluster_copy = true;
    return with_copy;
  } catch (const InputError& error) {
    own.warnings.push_back(fmt::format("the copy of the cluster's settings in {} is left out: {}",
                                       printable(folder), error.what()));
    return own;
  }
}

}  // namespace barostat::store
