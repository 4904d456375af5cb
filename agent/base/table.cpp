#include "agent/base/table.h"

#include <algorithm>

#include "agent/base/text.h"

namespace barostat {
namespace {

std::size_t character_count(const std::string& utf8) {
  return std::count_if(utf8.begin(), utf8.end(), [](char byte) { return (byte & 0xc0) != 0x80; });
}

}  // namespace

std::string format_table(const std::vector<TableRow>& rows) {
  constexpr std::size_t kGap = 2;
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t column = 0; column < row.size(); ++column) {
      widths[column] = std::max(widths[column], character_count(printable(row[column])));
    }
  }
  std::string table;
  for (const auto& row : rows) {
    std::string line;
    for (std::size_t column = 0; column < row.size(); ++column) {
      const std::string cell = printable(row[column]);
      line += cell;
      line.append(widths[column] + kGap - character_count(cell), ' ');
    }
    table.append(line, 0, line.find_last_not_of(' ') + 1) += '\n';
  }
  return table;
}

}  // namespace barostat
