#pragma once

#include <string>
#include <vector>

#include "agent/config/settings.h"
#include "agent/policy/round.h"

namespace barostat::cli {

struct RankedRow {
  policy::RankedPod ranked;
  bool victim = false;
};

struct RankReport {
  Signal signal = Signal::MemoryAvailable;
  std::vector<RankedRow> rows;
  std::string verdict;                                  // whether anything would go, and why
  std::vector<std::pair<std::string, Amount>> folders;  // less the pods' shares; largest first
  bool has_history = false;
};

// `round` has read one sample. Points into `pods`.
RankReport make_rank_report(const policy::Round& round, Signal signal, const std::vector<Pod>& pods,
                            const policy::Usage& usage, const std::string& why_no_history);
Json rank_json(const RankReport& report, const std::vector<std::string>& malformed);
std::string format_rank_table(const RankReport& report);

}  // namespace barostat::cli
