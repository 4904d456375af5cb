// Under its own disk threshold the kubelet evicts pod after pod, since none of them frees a volume.
// So barostat's must come earlier, by enough to find the writer and stop it.
#pragma once

#include <vector>

#include "agent/policy/verdict.h"

namespace barostat::policy {

struct ThresholdAdvice {
  Signal signal = Signal::NodefsAvailable;
  Amount kubelet;  // the first of its thresholds that this filesystem would meet
  Amount own;      // likewise; zero for none
  ThresholdValue advised;
};

// One for the bytes and one for the inodes of each filesystem, where barostat is not far enough
// ahead.
std::vector<ThresholdAdvice> advise_disk_thresholds(
    const PerSignal<std::optional<ThresholdValue>>& kubelet_hard, const Pressure& pressure);

}  // namespace barostat::policy
