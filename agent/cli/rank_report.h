#pragma once

#include <string>
#include <vector>

#include "agent/config/settings.h"
#include "agent/policy/eviction/decision.h"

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

// `history` is the daemon's. Points into `pods`.
RankReport make_rank_report(const std::vector<Pod>& pods, const policy::Usage& usage, Signal signal,
                            const policy::SignalVerdict& verdict, const config::Settings& settings,
                            Result<policy::History> history);
Json rank_json(const RankReport& report, const std::vector<std::string>& malformed);
std::string format_rank_table(const RankReport& report);

}  // namespace barostat::cli
