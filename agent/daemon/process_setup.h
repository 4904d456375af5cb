#pragma once

#include "agent/base/result.h"

namespace barostat::daemon {

// Before any thread starts: blocks the loop's signals, and keeps stacks and the heap small.
void prepare_process();

// Keeps the daemon in RAM, so that it needs no disk when the node thrashes.
Result<Done> lock_memory();

}  // namespace barostat::daemon
