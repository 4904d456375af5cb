#include "agent/daemon/own_limit/limit_evictor.h"

#include <fmt/core.h>
#include <prometheus/counter.h>
#include <prometheus/registry.h>

#include "agent/base/clock.h"
#include "agent/base/text.h"
#include "agent/policy/own_limit/words.h"

namespace barostat::daemon {

LimitEvictor::LimitEvictor(const Services& services, PodCache& cache, DecisionLog& decisions)
    : services_(services), cache_(cache), decisions_(decisions) {
  auto& family = prometheus::BuildCounter()
                     .Name("barostat_limit_evictions_total")
                     .Help("Pods that were due to be evicted before their own memory limit.")
                     .Register(services.registry);
  for (const char* outcome : {"evicted", "refused", "failed", "withheld"}) {
    outcomes_[outcome] = &family.Add({{"outcome", outcome}});
  }
}

void LimitEvictor::step(const policy::LimitOutlook& outlook,
                        const policy::EvictionSettings& settings, Mode mode, Instant now) {
  mode_ = mode;
  std::erase_if(told_, [&](const auto& entry) {
    return !outlook.nearest.contains({policy::Kind::Pod, entry.first});
  });
  const std::vector<const Pod*> due = policy::pods_due(outlook, cache_.pods());
  if (due.empty()) return;
  settings_ = settings;
  limiter_.follow(cache_.pods(), now);
  for (const Pod* pod : due) {
    const Request request{*pod, outlook.nearest.at({policy::Kind::Pod, pod->host_uid})};
    const auto withhold = [&](const std::string& outcome, const std::string& why) {
      tell(request, outcome,
           fmt::format("would evict pod {}: {}. {}", full_name(pod->ref),
                       describe_due(*pod, request.own), why));
    };
    if (mode != Mode::Evict) {
      withhold("withheld", fmt::format("Nothing is done in {} mode", name_of(mode)));
    } else if (!limiter_.may_send(*pod, now)) {
      continue;
    } else if (limiter_.backs_off(*pod, now)) {
      withhold("nothing", "It waits, because its workload has just lost a pod");
    } else if (limiter_.is_at_limit(now)) {
      withhold(
          "nothing",
          fmt::format("It waits, because {} pods have gone for their limits within {}",
                      policy::kMostEvictionsInWindow, format_duration(policy::kRateLimitWindow)));
    } else {
      limiter_.sent_at = now;
      sender_.submit(
          services_.loop,
          [&client = services_.client, ref = pod->ref] { return read_anew(client, ref); },
          [this, request](const client::ApiResult<FreshFacts>& fresh) { on_read(request, fresh); });
    }
  }
}

std::string LimitEvictor::why_outdated(const Request& request,
                                       const std::optional<Pod>& fresh) const {
  if (mode_ != Mode::Evict) return fmt::format("the mode is now {}", name_of(mode_));
  if (!fresh || fresh->terminating) return "it is leaving already";
  if (policy::eviction_share_of(*fresh, settings_) != request.own.due_at_share)
    return "it no longer asks for that";
  const bool is_alike = fresh->containers == request.pod.containers &&
                        fresh->memory_limit == request.pod.memory_limit;
  return is_alike ? "" : "it was resized or restarted";
}

void LimitEvictor::on_read(const Request& request, const client::ApiResult<FreshFacts>& fresh) {
  if (!fresh) return on_failure(request, policy::Answer::Failed, fresh.error().message);
  services_.heed_node(fresh->node);
  if (const std::string why = why_outdated(request, fresh->pod); !why.empty()) {
    tell(request, "called-off",
         fmt::format("called off the eviction of pod {}: {}", full_name(request.pod.ref), why));
    limiter_.answered(request.pod, request.grace(), policy::Answer::CalledOff, monotonic_now());
    if (fresh->pod) cache_.refresh(*fresh->pod);
    return;
  }
  sender_.submit(
      services_.loop,
      [&client = services_.client, request] {
        return client.evict(request.pod.ref, request.grace());
      },
      [this, request](const client::ApiResult<Done>& reply) { on_reply(request, reply); });
}

void LimitEvictor::on_reply(const Request& request, const client::ApiResult<Done>& reply) {
  const policy::Answer answer = answer_of(reply);
  const bool migrates = answer == policy::Answer::Migrating;
  if (!reply && !migrates) return on_failure(request, answer, reply.error().message);
  limiter_.answered(request.pod, request.grace(), answer, monotonic_now());
  const Pod& pod = request.pod;
  const std::string deed =
      migrates ? "started the migration of the virtual machine of pod " + full_name(pod.ref)
               : fmt::format("evicted pod {} with {} of grace", full_name(pod.ref),
                             format_duration(request.grace()));
  const std::string message = printable(deed + ": " + describe_due(pod, request.own));
  tell(request, "evicted", message);
  client::Event event{.pod = pod.ref,
                      .warning = true,
                      .reason = migrates ? "Migrating" : "Evicted",
                      .message = message};
  services_.record_event(event);
  // The pod's own Events are out of sight once it has gone.
  event.reason = migrates ? "PodMigrating" : "PodEvicted";
  event.owner = owner_of(pod);
  services_.record_event(std::move(event));
  services_.wake();
}

void LimitEvictor::on_failure(const Request& request, policy::Answer answer,
                              const std::string& cause) {
  limiter_.answered(request.pod, request.grace(), answer, monotonic_now());
  const bool refused = answer == policy::Answer::Refused;
  const std::string attempt =
      fmt::format("could not evict pod {} before its memory limit: ", full_name(request.pod.ref));
  if (answer == policy::Answer::Gone ||
      !tell(request, refused ? "refused" : "failed", attempt + cause))
    return;
  client::Event event{
      .warning = true, .reason = "EvictionFailed", .message = printable(attempt + cause)};
  if (!refused) services_.record_event(event);
  event.pod = request.pod.ref;
  event.message = printable(attempt).append(why_failed_for_tenant(refused));
  services_.record_event(std::move(event));
}

bool LimitEvictor::tell(const Request& request, const std::string& outcome,
                        const std::string& message) {
  if (!told_[request.pod.host_uid].insert(outcome).second) return false;
  if (outcomes_.contains(outcome)) outcomes_.at(outcome)->Increment();
  const policy::OwnLimit& own = request.own;
  const Amount margin = scaled(own.limit, 1 - own.due_at_share.value_or(1));
  const Amount left = std::max(own.limit - own.use, Amount());
  decisions_.write_down(Severity::Warning, printable(message),
                        Json::object({{"outcome", outcome},
                                      {"signal", name_of(Signal::MemoryAvailable)},
                                      {"available", left},
                                      {"threshold", margin},
                                      {"shortfall", margin - left},
                                      {"limit", "own"},
                                      {"pod", full_name(request.pod.ref)},
                                      {"uid", request.pod.ref.uid},
                                      {"qos", name_of(request.pod.qos)},
                                      {"method", "evict"},
                                      {"usage", own.use}}));
  return true;
}

}  // namespace barostat::daemon
