#include "agent/cli/top_tables.h"

#include <fmt/core.h>

#include "agent/base/table.h"
#include "agent/base/text.h"
#include "agent/cli/charts.h"

namespace barostat::cli {
namespace {

TableRow with_io_cells(TableRow row, const Json& entry) {
  row.push_back(amount_cell(entry["readPerSecond"], Resource::Disk));
  row.push_back(amount_cell(entry["writtenPerSecond"], Resource::Disk));
  row.push_back(entry["operationsPerSecond"].text());
  return row;
}

std::string count_cell(const Json& count) { return count.is_null() ? "-" : count.text(); }

}  // namespace

std::string format_io_top(const Json& top) {
  if (!top["detail"].is_null())
    return wrap_words("The use of the disks is not known: " + top["detail"].text() + ".",
                      kReportWidth);
  if (top["consumers"].items().empty()) return "No pod or service has used a disk just now.\n";
  std::vector<TableRow> disks{{"DISK", "BUSY", "READ/S", "WRITTEN/S", "OPERATIONS/S"}};
  for (const Json& disk : top["disks"].items())
    disks.push_back(with_io_cells({disk["name"].text(), disk["busyPercent"].text() + "%"}, disk));
  std::vector<TableRow> consumers{{"NAME", "DISK", "READ/S", "WRITTEN/S", "OPERATIONS/S"}};
  for (const Json& one : top["consumers"].items())
    consumers.push_back(with_io_cells({one["name"].text(), one["disk"].text()}, one));
  return format_table(disks) + "\n" + format_table(consumers);
}

std::string format_inotify_top(const Json& top) {
  const std::string& detail = top["detail"].text();
  if (top["maxWatches"].is_null())
    return wrap_words("The use of inotify is not known: " + detail + ".", kReportWidth);
  std::string text = fmt::format("Each user may have {} inotify instances and {} watches.\n",
                                 top["maxInstances"].text(), top["maxWatches"].text());
  if (!detail.empty())
    text += wrap_words("The watches are not known: " + detail + ".", kReportWidth);
  if (top["consumers"].items().empty()) return text;
  std::vector<TableRow> users{{"USER", "INSTANCES", "WATCHES"}};
  for (const Json& one : top["users"].items())
    users.push_back({one["user"].text(), one["instances"].text(), count_cell(one["watches"])});
  std::vector<TableRow> consumers{{"NAME", "USER", "INSTANCES", "WATCHES"}};
  for (const Json& one : top["consumers"].items()) {
    consumers.push_back({one["name"].text(), one["user"].text(), one["instances"].text(),
                         count_cell(one["watches"])});
  }
  return text + "\n" + format_table(users) + "\n" + format_table(consumers);
}

}  // namespace barostat::cli
