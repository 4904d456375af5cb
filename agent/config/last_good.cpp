#include "agent/config/last_good.h"

#include "agent/base/text.h"
#include "agent/config/state_folder.h"

namespace barostat::config {
namespace {

constexpr std::string_view kLastGoodName = "last-good-settings.json";

}  // namespace

Result<Done> store_last_good(const FlagValues& flags, const Settings& accepted) {
  Json files = Json::array();
  for (const ConfigFile& file : accepted.config_texts) {
    files.push_back(Json::object({{"path", file.path}, {"text", normalize_saved_text(file.text)}}));
  }
  return store_state(state_folder(accepted), kLastGoodName,
                     Json::object({{"config", main_config_path(flags)}, {"files", files}}));
}

Result<Settings> load_last_good(const FlagValues& flags, const std::string& folder) {
  const auto stored = load_state(folder, kLastGoodName);
  if (!stored) return stored.error();
  // Taken for no files at all, a damaged copy would mean the defaults.
  if ((*stored)["config"].text() != main_config_path(flags) || !(*stored)["files"].is_array()) {
    return Error{printable(folder) + " has no copy of " + printable(main_config_path(flags))};
  }
  Settings accepted;
  for (const Json& file : (*stored)["files"].items()) {
    accepted.config_texts.push_back({file["path"].text(), file["text"].text()});
  }
  try {
    return rediscover(flags, accepted);
  } catch (const InputError& error) {
    return Error{error.what()};
  }
}

}  // namespace barostat::config
