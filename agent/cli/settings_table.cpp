#include "agent/cli/settings_table.h"

#include "agent/base/table.h"

namespace barostat::cli {

std::string format_settings(const Json& settings) {
  if (settings.items().empty()) return "Every setting has its default.\n";
  std::vector<TableRow> rows{{"SETTING", "VALUE", "FROM"}};
  for (const Json& one : settings.items()) {
    const std::string& place = one["place"].text();
    rows.push_back({one["key"].text(), one["value"].text(),
                    one["from"].text() + (place.empty() ? "" : " " + place)});
  }
  return format_table(rows);
}

}  // namespace barostat::cli
