#pragma once

#include <string>
#include <vector>

namespace barostat {

using TableRow = std::vector<std::string>;

// Aligned columns, each cell made printable. The first row is the heading.
std::string format_table(const std::vector<TableRow>& rows);

}  // namespace barostat
