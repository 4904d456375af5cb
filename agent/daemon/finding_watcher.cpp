#include "agent/daemon/finding_watcher.h"

#include <algorithm>

#include "agent/base/clock.h"
#include "agent/daemon/journal.h"

namespace barostat::daemon {
namespace {

constexpr Duration kFindingPeriod = 10s;
// To name a holder takes a walk, which must stay a small part of the daemon's time.
constexpr int kRestPerLook = 100;

bool has_finding_on(const std::vector<sampling::Finding>& findings, const std::string& resource) {
  return std::ranges::count(findings, resource, &sampling::Finding::resource) > 0;
}

}  // namespace

void FindingWatcher::step(const probes::HostLayout& host, Instant now) {
  if (now < due_at_) return;
  due_at_ = Instant::max();
  worker_.submit(
      services_.loop, [host] { return sampling::look_for_findings(host); },
      [this, now](std::vector<sampling::Finding> found) {
        due_at_ = now + std::clamp<Duration>((monotonic_now() - now) * kRestPerLook, kFindingPeriod,
                                             5min);
        take(std::move(found));
      });
}

void FindingWatcher::take(std::vector<sampling::Finding> found) {
  for (const sampling::Finding& finding : found) {
    if (has_finding_on(findings_, finding.resource)) continue;
    log(Severity::Warning, finding.message, {{"RESOURCE", finding.resource}});
    services_.record_event(
        {.warning = true, .reason = "ResourceShort", .message = finding.message});
  }
  for (const sampling::Finding& finding : findings_) {
    if (has_finding_on(found, finding.resource)) continue;
    log(Severity::Info, finding.resource + " is no longer short", {{"RESOURCE", finding.resource}});
  }
  findings_ = std::move(found);
}

Json FindingWatcher::report() const {
  Json list = Json::array();
  for (const sampling::Finding& finding : findings_) {
    list.push_back(Json::object({{"resource", finding.resource},
                                 {"message", finding.message},
                                 {"holder", text_or_null(finding.holder)}}));
  }
  return list;
}

}  // namespace barostat::daemon
