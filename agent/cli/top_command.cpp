#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <climits>
#include <thread>

#include "agent/base/documents.h"
#include "agent/base/text.h"
#include "agent/cli/charts.h"
#include "agent/cli/local_daemon.h"
#include "agent/cli/top_tables.h"
#include "agent/daemon/sockets.h"
#include "agent/policy/limits.h"

namespace barostat::cli {
namespace {

constexpr Duration kWatchInterval = 2s;
// Each frame takes a walk of the pods' files, or of all descriptors.
constexpr Duration kWalkWatchInterval = 30s;

std::string top_headline(const Json& top, Resource resource) {
  const std::string& signal = top["signal"].text();
  if (top["available"].is_null()) return signal + " is not known: " + top["detail"].text();
  policy::Limits limits{.pods_bind = top["boundBy"].text() == "pods"};
  if (const auto limit = top["podsLimit"].integer()) limits.pods = {.capacity = Amount(*limit)};
  const std::string now = fmt::format("{} is {}{}", signal, amount_cell(top["available"], resource),
                                      describe_binding(resource, limits));
  if (top["threshold"].is_null()) return now + ", and has no threshold";
  const std::string threshold = amount_cell(top["threshold"], resource);
  if (top["available"].integer() < top["threshold"].integer()) {
    return fmt::format("{}, under its threshold of {}", now, threshold);
  }
  const auto seconds = top["secondsToThreshold"].integer();
  if (!seconds)
    return fmt::format("{}, and its threshold {}. No growth has been even for half an hour", now,
                       threshold);
  return fmt::format("{}; at this pace it reaches its threshold of {} in {}", now, threshold,
                     describe_roughly(std::chrono::seconds(*seconds)));
}

std::string format_top(const Json& top, const std::string& name, bool ascii) {
  if (name == daemon::kIoQuestion) return format_io_top(top);
  if (name == daemon::kInotifyQuestion) return format_inotify_top(top);
  const Resource resource = parse_resource(name).value();
  std::string text = wrap_words(top_headline(top, resource) + ".", kReportWidth);
  for (const Json& warning : top["warnings"].items()) {
    text += wrap_words("Leak: " + warning.text() + ".", kReportWidth);
  }
  for (const Json& warning : top["limitWarnings"].items()) {
    text += wrap_words("Own limit: " + warning.text() + ".", kReportWidth);
  }
  if (top["consumers"].items().empty()) return text;
  const std::chrono::seconds covered(top["historySeconds"].integer().value_or(0));
  if (covered > 0s) text += fmt::format("The history covers {}.\n", format_duration(covered));
  return text + "\n" + consumer_table(top["consumers"], resource, ascii);
}

// Clears the terminal, and leaves out what would scroll.
std::string as_frame(const std::string& text) {
  winsize size{};
  const bool known = ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row > 1;
  std::string frame = "\033[H\033[2J";
  int room = known ? size.ws_row - 1 : INT_MAX;
  for (const std::string_view line : split(trim(text), '\n')) {
    if (room-- > 0) frame.append(line) += '\n';
  }
  return frame;
}

ExitCode run_top(const Invocation& invocation) {
  const std::string resource = invocation.value("resource").value_or("memory");
  if (!parse_resource(resource) && resource != daemon::kIoQuestion &&
      resource != daemon::kInotifyQuestion) {
    throw InputError("--resource: " + in_quotes(resource) +
                     " is not a resource; write memory, disk, inodes, pids, io or inotify");
  }
  const std::string folder = runtime_dir_to_ask(invocation);
  const bool terminal = ::isatty(STDOUT_FILENO) != 0;
  auto top = daemon::ask_top(folder, resource);
  if (!top) return report_no_daemon(top.error());
  if (!invocation.has("watch")) {
    fmt::print("{}", invocation.wants_json() ? to_indented_json_text(*top)
                                             : format_top(*top, resource, !terminal));
    return ExitCode::Fine;
  }
  // It outlasts a restart of the daemon, and ends when its reader does.
  for (;; top = daemon::ask_top(folder, resource)) {
    if (!top) {
      report_no_daemon(top.error());
    } else if (invocation.wants_json()) {
      fmt::print("{}\n", to_json_text(*top));
    } else {
      const std::string text = format_top(*top, resource, !terminal);
      fmt::print("{}", terminal ? as_frame(text) : text + "\n");
    }
    if (std::fflush(stdout) != 0) return ExitCode::Fine;
    std::this_thread::sleep_for(daemon::takes_a_walk(resource) ? kWalkWatchInterval
                                                               : kWatchInterval);
  }
}

}  // namespace

Command top_command() {
  return {
      .name = "top",
      .summary = "Show who uses what, who is growing, and the time until a threshold or a limit",
      .examples =
          "sudo barostat top\n"
          "sudo barostat top --watch\n"
          "sudo barostat top --resource io\n"
          "sudo barostat top --resource pids -o json",
      .flags = {{.name = "resource",
                 .value_name = "RESOURCE",
                 .help = "memory (the default), disk, inodes, pids, io or inotify"},
                {.name = "watch", .letter = 'w', .help = "Keep it fresh, until interrupted"}},
      .run = run_top};
}

}  // namespace barostat::cli
