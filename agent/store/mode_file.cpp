#include "agent/store/mode_file.h"

#include <algorithm>

#include "agent/base/text.h"

namespace barostat::store {
namespace {

constexpr const char* kLastingModeName = "mode.json";
constexpr const char* kRuntimeModeName = "annotated-mode";

}  // namespace

StateFile lasting_mode_file(std::optional<Mode> mode) {
  if (!mode) return {kLastingModeName};
  return json_file(kLastingModeName, Json::object({{"mode", name_of(*mode)}}));
}

StateFile runtime_mode_file(std::optional<Mode> mode) {
  return {kRuntimeModeName, mode ? std::optional<std::string>(name_of(*mode)) : std::nullopt};
}

std::optional<Mode> load_mode(const std::string& state_folder, const std::string& runtime_dir) {
  std::optional<Mode> lowest;
  const auto take = [&](std::string_view text) {
    lowest = std::min(lowest.value_or(Mode::Evict), parse_mode(text).value_or(Mode::Observe));
  };
  if (path_exists(join_path(state_folder, kLastingModeName))) {
    const auto content = load_json_file(state_folder, kLastingModeName);
    take(content ? (*content)["mode"].text() : "");
  }
  if (const std::string path = join_path(runtime_dir, kRuntimeModeName); path_exists(path)) {
    const auto text = read_file(path, kibibytes(1));
    take(text ? trim(*text) : "");
  }
  return lowest;
}

}  // namespace barostat::store
