#include "agent/config/given_settings.h"

#include <fmt/core.h>

#include "agent/base/text.h"
#include "agent/config/values.h"

namespace barostat::config {
namespace {

std::string_view signal_in(std::string_view entry) {
  return trim(entry.substr(0, entry.find_first_of("<=")));
}

std::string_view file_in(std::string_view place) { return place.substr(0, place.rfind(':')); }

}  // namespace

void note_given(std::vector<GivenSetting>& given, const Key& key, const Assignment& assignment) {
  GivenSetting next{assignment.key, assignment.value, Origin::Flag};
  if (!assignment.file.empty()) {
    next.origin = assignment.from_cluster ? Origin::Cluster : Origin::ConfigFile;
    next.place = fmt::format("{}:{}", assignment.file, assignment.line);
  }
  const auto put = [&](const auto& overrides) {
    std::erase_if(given,
                  [&](const GivenSetting& old) { return old.key == next.key && overrides(old); });
    given.push_back(next);
  };
  if (key.value_name.starts_with("SIGNAL")) {
    for (const std::string_view entry : list_items(assignment.value)) {
      next.value = entry;
      put([&](const GivenSetting& old) { return signal_in(old.value) == signal_in(entry); });
    }
  } else if (key.value_name.ends_with(",...") || key.value_name == "CIDRS") {
    put([&](const GivenSetting& old) {
      return next.value.empty() || file_in(old.place) != file_in(next.place);
    });
  } else {
    // The cluster's mode and the host's both hold, since the lower one wins.
    put([&](const GivenSetting& old) {
      return key.name != "mode" || (old.origin == Origin::Cluster) == assignment.from_cluster;
    });
  }
}

Json given_report(const std::vector<GivenSetting>& given) {
  Json list = Json::array();
  for (const GivenSetting& one : given) {
    list.push_back(Json::object({{"key", one.key},
                                 {"value", one.value},
                                 {"from", name_of(one.origin)},
                                 {"place", text_or_null(one.place)}}));
  }
  return list;
}

}  // namespace barostat::config
