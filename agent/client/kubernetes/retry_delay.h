#pragma once

#include <algorithm>

#include "agent/base/back_off.h"
#include "agent/client/api_client.h"

namespace barostat::client {

// How long to wait after `failures` failures in a row, counted from 1. `chance`, from 0 to 1,
// spreads the nodes of a cluster so that they do not all come back at once.
inline Duration retry_delay(const ApiError& error, int failures, Duration first, double chance) {
  // Tries that never reach a server cost it nothing, so they may come more often.
  Duration longest = 30s;
  if (error.failure == Failure::Unreachable) longest = 10s;
  if (error.failure == Failure::NoCredential) longest = 2s;
  const Duration ceiling = back_off_after(failures, first, longest);
  const auto spread = std::chrono::duration_cast<Duration>(ceiling / 2 * chance);
  return std::max(ceiling / 2, error.retry_after.value_or(0s)) + spread;
}

}  // namespace barostat::client
