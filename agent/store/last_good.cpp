#include "agent/store/last_good.h"

#include "agent/base/text.h"

namespace barostat::store {
namespace {

constexpr const char* kLastGoodName = "last-good-settings.json";

}  // namespace

StateFile last_good_file(const config::FlagValues& flags, const config::Settings& accepted) {
  Json files = Json::array();
  for (const config::ConfigFile& file : accepted.config_texts) {
    files.push_back(Json::object({{"path", file.path}, {"text", normalize_saved_text(file.text)}}));
  }
  return json_file(kLastGoodName,
                   Json::object({{"config", config::main_config_path(flags)}, {"files", files}}));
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
  config::Settings accepted;
  for (const Json& file : (*stored)["files"].items()) {
    accepted.config_texts.push_back({file["path"].text(), file["text"].text()});
  }
  try {
    return config::rediscover(flags, accepted);
  } catch (const InputError& error) {
    return Error{error.what()};
  }
}

}  // namespace barostat::store
