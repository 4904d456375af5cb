#include "agent/policy/own_limit/words.h"

#include <fmt/core.h>

#include <algorithm>

#include "agent/base/text.h"
#include "agent/policy/eviction/explanation.h"

namespace barostat::policy {
namespace {

std::string memory_text(Amount amount) { return format_amount(Resource::Memory, amount); }

std::string within(const std::string& container, const std::string& whole) {
  return container.empty() ? whole : fmt::format("container {} of {}", container, whole);
}

std::string limited_part(const Pod& pod, const std::string& cgroup_name) {
  return within(container_name(&pod, cgroup_name), "pod " + full_name(pod.ref));
}

std::string of_size(std::optional<Amount> limit) {
  return limit ? " of " + memory_text(*limit) : "";
}

std::string describe_scope(const OomKill& kill) {
  if (kill.scope == OomScope::Limit)
    return kill.limit ? "it met its memory limit" + of_size(kill.limit) : "it met a memory limit";
  const std::string outer = kill.scope == OomScope::Pods
                                ? "the pods together met their memory limit"
                                : "the node ran out of memory";
  return kill.limit ? fmt::format("{}, though its own limit is {}", outer, memory_text(*kill.limit))
                    : outer;
}

// Its first point, the one at half the time, and its last.
std::string describe_curve(const std::vector<CurvePoint>& curve) {
  if (curve.empty()) return "";
  const auto middle = std::ranges::find_if(curve, [&](const CurvePoint& point) {
    return point.before_kill <= curve.front().before_kill / 2;
  });
  std::vector<std::string> parts;
  const CurvePoint* last = nullptr;
  for (const CurvePoint* point :
       {&curve.front(), middle == curve.end() ? &curve.back() : &*middle, &curve.back()}) {
    if (std::exchange(last, point) == point) continue;
    parts.push_back(
        fmt::format("{} at -{}", memory_text(point->use),
                    format_duration(std::chrono::ceil<std::chrono::seconds>(point->before_kill))));
  }
  return ". Its use before the kill: " + join(parts, ", ");
}

}  // namespace

std::string container_name(const Pod* pod, const std::string& cgroup_name) {
  const Container* container = pod ? find_container(pod->containers, cgroup_name) : nullptr;
  return container ? container->name : cgroup_name;
}

std::string describe_nearing(const Pod& pod, const OwnLimit& own) {
  return fmt::format("{} grows {} an hour, and reaches its memory limit of {} in {}",
                     limited_part(pod, own.container),
                     describe_roughly(Resource::Memory, own.per_hour), memory_text(own.limit),
                     describe_roughly(own.time_left.value_or(Duration())));
}

std::string describe_due(const Pod& pod, const OwnLimit& own) {
  return fmt::format(
      "{} uses {} of its memory limit of {} and still grows, and {} is {:g}%",
      own.container.empty() ? "it" : "its container " + container_name(&pod, own.container),
      memory_text(own.use), memory_text(own.limit),
      pod.evict_at_limit_share ? "its barostat/evict-at-limit" : "evict-at-limit",
      own.due_at_share.value_or(0) * 100);
}

std::string describe_thrashing(const Pod& pod, const Thrashing& thrashing) {
  return fmt::format(
      "{} is thrashing at its memory limit{}: it waits for memory {:.0f}% of the time",
      limited_part(pod, thrashing.container), of_size(thrashing.limit), thrashing.share * 100);
}

std::vector<CurvePoint> curve_before(const OomKill& kill, const History& history) {
  const auto track = history.tracks.find(kill.consumer);
  if (kill.consumer.kind == Kind::Rest || track == history.tracks.end()) return {};
  const Spans spans = spans_toward_limit(track->second, kill.container);
  std::vector<CurvePoint> curve;
  for (const Span& span : spans) {
    // A first span may be dated back, to before the history began.
    const Instant start = std::max(span.start, history.began_at);
    if (start < kill.at) curve.push_back({kill.at - start, unpacked(span.high)});
  }
  // A measurement may have come between the kill and its count.
  while (curve.size() > 1 && curve.back().before_kill < 10s &&
         curve.back().use < curve.end()[-2].use)
    curve.pop_back();
  return curve;
}

std::string describe_kill(const OomKill& kill, const std::vector<CurvePoint>& curve) {
  const Pod* pod = kill.pod ? &*kill.pod : nullptr;
  const std::string where = kill.consumer.kind == Kind::Rest
                                ? "that barostat could not place in a pod or a service"
                                : "in " + within(container_name(pod, kill.container),
                                                 describe_consumer(kill.consumer, pod));
  return fmt::format("the kernel's OOM killer ended a process {}, because {}{}", where,
                     describe_scope(kill), describe_curve(curve));
}

}  // namespace barostat::policy
