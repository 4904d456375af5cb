// Between the probes' survey of the disks and the policy's terms.
#pragma once

#include "agent/policy/eviction/history.h"
#include "agent/policy/verdict.h"
#include "probes/disk/survey.h"

namespace barostat::sampling {

inline constexpr std::array kDiskSignals{Signal::NodefsAvailable, Signal::ImagefsAvailable,
                                         Signal::NodefsInodesFree, Signal::ImagefsInodesFree};

// What lies on the filesystem of one of those signals.
policy::Usage disk_usage_for(const probes::DiskSurvey& survey, Signal signal);

// What an earlier run knew of folders, so that a new one need not walk them all, and still knows
// the volumes of pods that have gone.
probes::SurveyMemory recall_folders(const policy::Histories& histories);

// The least change that any of the disks' thresholds makes worth a walk.
probes::DiskUse survey_step(const policy::Pressure& pressure);

}  // namespace barostat::sampling
