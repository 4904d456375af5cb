// Finding the daemon on this host.
#pragma once

#include "agent/base/result.h"
#include "agent/cli/command.h"

namespace barostat::cli {

std::string runtime_dir_to_ask(const Invocation& invocation);
// Throws InputError if --node-name names another node than the daemon's `status` does.
void require_named_node(const Invocation& invocation, const Json& status);
// Says what to do about it.
ExitCode report_no_daemon(const Error& error);

}  // namespace barostat::cli
