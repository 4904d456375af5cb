#pragma once

#include "agent/config/choices.h"

namespace barostat::config {

// Fills in what `settings` takes from the host, and returns the kubelet's own thresholds. Throws
// InputError only for a file that the user named; any other that is broken becomes a note.
ThresholdLayer discover(const Choices& choices, Settings& settings);

}  // namespace barostat::config
