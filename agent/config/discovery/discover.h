#pragma once

#include "agent/config/choices.h"

namespace barostat::config {

// Fills in what `settings` takes from the host, and returns the kubelet's own thresholds. Throws
// InputError only for a file that the user named. Any other that is broken brings a warning, and
// keeps the meaning that `settings.host_memory` has for it; with none, what depends on it is
// unknown.
ThresholdLayer discover(const Choices& choices, Settings& settings);

// As Footprint::process_folders, for the price of one pass over /proc.
std::set<std::string> find_process_folders(const std::string& host_root);

}  // namespace barostat::config
