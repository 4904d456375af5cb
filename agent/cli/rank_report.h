#pragma once

#include <string>
#include <vector>

#include "agent/policy/eviction/decision.h"

namespace barostat::cli {

struct RankedRow {
  policy::RankedPod ranked;
  bool victim = false;
};

struct RankReport {
  Signal signal = Signal::MemoryAvailable;
  std::vector<RankedRow> rows;
  std::string verdict;  // whether anything would go, and why
};

RankReport make_rank_report(const policy::Ranking& ranking, Signal signal,
                            const policy::SignalVerdict& verdict);
Json rank_json(const RankReport& report, const std::vector<std::string>& malformed);
std::string format_rank_table(const RankReport& report);

}  // namespace barostat::cli
