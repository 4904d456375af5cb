#include "agent/cli/charts.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "agent/base/table.h"
#include "agent/base/text.h"
#include "agent/model/summary.h"

namespace barostat::cli {
namespace {

constexpr int kChartColumns = 72;
constexpr int kChartRows = 10;
// What the other columns leave of kReportWidth.
constexpr std::size_t kConsumerNameWidth = 44;
constexpr std::size_t kLimitColumnWidth = 14;

// A pod's name differs from its replicas' at the end.
std::string shortened_name(const std::string& name, std::size_t width) {
  constexpr std::size_t kTail = 12;
  std::string text = printable(name);
  if (text.size() <= width) return text;
  const std::string head = cut_text(text, width - kTail);
  return head + printable(text.substr(text.size() - kTail)).substr(0, kTail);
}

// "512Mi in 3h"
std::string limit_cell(const Json& consumer) {
  std::string limit = amount_cell(consumer["limit"], Resource::Memory);
  const auto seconds = consumer["secondsToLimit"].integer();
  if (!seconds) return limit;
  const auto [length, unit] = *seconds < 120      ? std::pair(1, 's')
                              : *seconds < 7200   ? std::pair(60, 'm')
                              : *seconds < 172800 ? std::pair(3600, 'h')
                                                  : std::pair(86400, 'd');
  return fmt::format("{} in {}{}", limit, *seconds / length, unit);
}

std::string marks_cell(const Json& consumer) {
  std::vector<std::string> marks;
  if (consumer["leaking"] == Json(true) || consumer["nearingLimit"] == Json(true))
    marks.emplace_back("LEAK");
  if (consumer["thrashing"] == Json(true)) marks.emplace_back("THRASHING");
  if (consumer["oomKills"].integer() > 0) marks.push_back("OOM:" + consumer["oomKills"].text());
  return join(marks, " ");
}

struct ChartScale {
  double first_second = 0;
  double last_second = 0;
  double top = 0;

  [[nodiscard]] std::size_t column_of(double second) const {
    const double part = (second - first_second) / std::max(last_second - first_second, 1.0);
    return std::lround(std::clamp(part, 0.0, 1.0) * (kChartColumns - 1));
  }
  [[nodiscard]] long row_of(double amount) const {
    return std::lround(std::clamp(amount / std::max(top, 1.0), 0.0, 1.0) * (kChartRows - 1));
  }
};

struct ChartSample {
  double second;
  double amount;
};

// The lowest of each column. One with no sample shows what was read before it.
std::vector<double> chart_columns(const std::vector<ChartSample>& samples,
                                  const ChartScale& scale) {
  std::vector<double> columns;
  double latest = samples.front().amount;
  for (const ChartSample& sample : samples) {
    const std::size_t column = scale.column_of(sample.second);
    if (column >= columns.size()) {
      columns.resize(column, latest);
      columns.push_back(sample.amount);
    }
    columns[column] = std::min(columns[column], sample.amount);
    latest = sample.amount;
  }
  return columns;
}

std::string chart_time(double second) {
  const auto whole = std::chrono::seconds(std::llround(std::min(std::abs(second), 1e9)));
  return (second < 0 ? "-" : "+") + format_duration(whole);
}

std::string chart_axis(const Json& incident, const ChartScale& scale) {
  std::string axis(kChartColumns, '-');
  axis[scale.column_of(0)] = '|';
  for (const Json& action : incident["actions"].items()) {
    const bool made = was_carried_out(action["outcome"].text());
    const bool kill = action["method"] == Json("kill");
    char& mark = axis[scale.column_of(action["second"].number().value_or(0))];
    if (mark != 'K' && (made || mark != 'E')) mark = (kill ? "kK" : "eE")[made ? 1 : 0];
  }
  return fmt::format("{0:9} +{1}\n{0:11}{2:<{4}}{3:>{4}}\n", "", axis,
                     chart_time(scale.first_second), chart_time(scale.last_second),
                     kChartColumns / 2);
}

}  // namespace

std::string amount_cell(const Json& amount, Resource resource) {
  const auto count = amount.integer();
  return count ? format_amount(resource, Amount(*count)) : "-";
}

std::string sparkline(const Json& values, bool ascii) {
  constexpr std::array kBlocks{"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  constexpr std::array kLetters{"_", ".", "-", "~", "=", "+", "*", "#"};
  double low = HUGE_VAL;
  double high = 0;
  for (const Json& value : values.items()) {
    low = std::min(low, value.number().value_or(low));
    high = std::max(high, value.number().value_or(high));
  }
  // So that a wobble of a few percent is drawn flat.
  const double range = std::max({high - low, high / 2, 1.0});
  std::string line;
  for (const Json& value : values.items()) {
    const auto number = value.number();
    line +=
        number ? (ascii ? kLetters : kBlocks).at(std::lround((*number - low) / range * 7)) : " ";
  }
  return line;
}

std::string consumer_table(const Json& consumers, Resource resource, bool ascii) {
  const bool has_history = !consumers.items().empty() && consumers.items()[0].has("history");
  std::vector<TableRow> rows{{"NAME", "USE", "USUAL", "PER HOUR"}};
  const bool has_limits = std::ranges::any_of(
      consumers.items(), [](const Json& one) { return !one["limit"].is_null(); });
  const std::size_t name_width = kConsumerNameWidth - (has_limits ? kLimitColumnWidth : 0);
  if (has_limits) rows[0].emplace_back("LIMIT");
  if (has_history) rows[0].emplace_back("HISTORY");
  for (const Json& one : consumers.items()) {
    const Json& growth = one["growthPerHour"];
    TableRow row{shortened_name(one["name"].text(), name_width),
                 amount_cell(one["usage"], resource), amount_cell(one["usual"], resource),
                 (growth.integer() > 0 ? "+" : "") + amount_cell(growth, resource)};
    if (has_limits) row.push_back(limit_cell(one));
    if (has_history) row.push_back(sparkline(one["history"], ascii));
    if (std::string marks = marks_cell(one); !marks.empty()) row.push_back(std::move(marks));
    rows.push_back(std::move(row));
    for (const Json& volume : one["volumes"].items()) {
      rows.push_back({shortened_name("  " + volume["path"].text(), name_width),
                      amount_cell(volume["usage"], resource)});
    }
  }
  return format_table(rows);
}

std::string incident_chart(const Json& incident, Resource resource) {
  std::vector<ChartSample> samples;
  for (const Json& sample : incident["samples"].items()) {
    const auto& pair = sample.items();
    if (pair.size() != 2) continue;
    samples.push_back({pair[0].number().value_or(0), pair[1].number().value_or(0)});
  }
  if (samples.empty()) return "";
  const std::string line_name = incident.has("limit") ? "limit" : "threshold";
  const double threshold = incident[line_name].number().value_or(0);
  ChartScale scale{samples.front().second, samples.back().second, threshold};
  for (const ChartSample& sample : samples) scale.top = std::max(scale.top, sample.amount);
  // With gigabytes free before and after, the trouble would fit in the bottom row.
  const double highest = scale.top;
  if (threshold > 0) scale.top = std::min(scale.top, 4.5 * threshold);

  const std::vector<double> columns = chart_columns(samples, scale);
  const auto label = [&](double amount) {
    return format_amount(resource, Amount(std::llround(std::min(amount, 9e18))));
  };
  std::string chart;
  for (long row = kChartRows - 1; row >= 0; --row) {
    const bool is_threshold = threshold > 0 && row == scale.row_of(threshold);
    std::string line(kChartColumns, is_threshold ? '.' : ' ');
    for (std::size_t column = 0; column < columns.size(); ++column) {
      const long before = scale.row_of(columns[column == 0 ? 0 : column - 1]);
      const long now = scale.row_of(columns[column]);
      if (row > std::min(before, now) && row < std::max(before, now)) line[column] = ':';
      if (row == now) line[column] = '*';
    }
    std::string name = row == 0 ? "0" : "";
    if (row == kChartRows - 1) name = label(scale.top) + (highest > scale.top ? "+" : "");
    if (is_threshold) name = label(threshold);
    line.resize(line.find_last_not_of(' ') + 1);
    chart += fmt::format("{:>9} |{}{}\n", name, line, is_threshold ? " " + line_name : "");
  }
  return chart + chart_axis(incident, scale);
}

}  // namespace barostat::cli
