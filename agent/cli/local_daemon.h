// Finding the daemon on this host.
#pragma once

#include "agent/base/result.h"
#include "agent/cli/command.h"

namespace barostat::cli {

std::string runtime_dir_to_ask(const Invocation& invocation);
// Says what to do about it.
ExitCode report_no_daemon(const Error& error);

}  // namespace barostat::cli
