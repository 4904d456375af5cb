#include "agent/base/text.h"
#include "agent/cli/doctor/checks.h"
#include "agent/daemon/sockets.h"
#include "agent/sampling/findings/report.h"
#include "agent/store/pod_copy.h"
#include "probes/proc_text.h"

namespace barostat::cli {
namespace {

Json look_without_daemon(const config::Settings& settings) {
  const auto text = read_file(join_path(settings.host.root, "proc/meminfo"), kibibytes(64));
  const auto memory = text ? probes::parse_meminfo(*text) : std::nullopt;
  const Bytes spare = memory ? memory->available / 4 : Bytes();
  const auto pods = store::read_pod_copy(settings.runtime_dir);
  return findings_report(sampling::Lookout().look(sampling::scene_of(settings, spare, true)),
                         pods ? *pods : std::vector<Pod>());
}

}  // namespace

Findings examine_shortages(const config::Settings& settings) {
  // Only the daemon has watched the I/O over time.
  const auto answer = daemon::ask_top(settings.runtime_dir, daemon::kFindingsQuestion);
  const Json report = answer ? *answer : look_without_daemon(settings);
  Findings findings;
  for (const Json& found : report["findings"].items()) {
    const std::string& resource = found["resource"].text();
    findings.push_back({Severity::Problem, resource, found["message"].text(),
                        std::string(sampling::remedy_for(resource))});
  }
  if (findings.empty())
    findings.push_back({Severity::Ok, "findings", "nothing is known to be short"});
  for (const auto& [resource, why] : report["unknown"].members())
    findings.push_back({Severity::Ok, resource, "unknown: " + why.text()});
  return findings;
}

}  // namespace barostat::cli
