#include "agent/policy/forecast/forecast.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "agent/model/owner.h"
#include "agent/policy/eviction/explanation.h"

namespace barostat::policy {
namespace {

// Caches warm up for minutes, so a trend younger than this is trusted that much less far ahead.
constexpr Duration kMatureTrend = 1h;
// As a cause does, a leak has a quarter of the growth, and has taken a quarter of a threshold.
constexpr int kLeakOneIn = 4;
// Spans are coarse, so a trend that slows down must be set to pass the threshold by far.
constexpr int kLevelsOffWithin = 2;
// Once named, it takes this much more doubt to clear it, so that an alert does not flap.
constexpr int kSlackOnceNamed = 2;
// A leak that comes back after so long is news again.
constexpr Duration kWarningLifetime = 6h;

struct Growth {
  Leak leak;
  Amount fastest;                             // of its consumers, an hour
  std::optional<Amount> may_take = Amount();  // until they meet their own limits
};

void add_growth(Growth& growth, const std::string& consumer, const Pod* pod, const Trend& trend) {
  Leak& leak = growth.leak;
  const Trend sum{leak.trend.rise + trend.rise, leak.trend.per_hour + trend.per_hour,
                  leak.trend.yet_to_come + trend.yet_to_come};
  leak.trend = leak.consumers++ == 0 ? trend : sum;
  if (trend.per_hour <= growth.fastest) return;
  growth.fastest = trend.per_hour;
  leak.consumer = consumer;
  if (pod != nullptr) leak.pod = *pod;
}

// Without those that their own limits will stop first.
std::vector<Leak> growing_owners(Signal signal, const History& history,
                                 const std::vector<Pod>& pods, Headroom headroom) {
  std::map<std::string, Growth> by_owner;
  for (const auto& [name, track] : history.tracks) {
    if (track.seen_at != history.measured_at) continue;
    const auto trend = Highs(track, signal, headroom.threshold).trend(noise_at(headroom.threshold));
    if (!trend) continue;
    const std::string& consumer = name;
    const std::string& uid = names_folder(consumer) ? track.pod : consumer;
    const auto listed = std::find_if(pods.begin(), pods.end(), [&](const Pod& pod) {
      return pod.host_uid == uid && !pod.finished;
    });
    const Pod* pod = listed == pods.end() ? nullptr : &*listed;
    Growth& growth = by_owner[pod && uid == consumer ? workload_of(*pod) : consumer];
    add_growth(growth, consumer, pod, *trend);
    if (signal == Signal::MemoryAvailable && pod && pod->memory_limit && growth.may_take) {
      *growth.may_take += amount_of(*pod->memory_limit) - track.use;
    } else {
      growth.may_take.reset();
    }
  }
  std::vector<Leak> owners;
  for (auto& [owner, growth] : by_owner) {
    growth.leak.owner = owner;
    if (!growth.may_take || *growth.may_take > headroom.room)
      owners.push_back(std::move(growth.leak));
  }
  return owners;
}

// Of all that have gone on for half as long as `age`: another's short spurt is no evidence.
Amount lasting_growth(const std::vector<Leak>& owners, Duration age) {
  Amount per_hour;
  for (const Leak& owner : owners) {
    if (owner.trend.age() * 2 >= age) per_hour += owner.trend.per_hour;
  }
  return per_hour;
}

Duration trusted_for(Duration age) {
  const double maturity = std::min(1.0, seconds_of(age) / seconds_of(kMatureTrend));
  return std::chrono::round<Duration>(age * maturity);
}

bool is_leak(const Leak& leak, Amount all_per_hour, Amount threshold) {
  const Trend& trend = leak.trend;
  const int slack = leak.is_news ? 1 : kSlackOnceNamed;
  const bool levels_off =
      time_to_grow(trend.yet_to_come, trend.per_hour) < leak.time_left * kLevelsOffWithin;
  return leak.time_left <= trusted_for(trend.age()) * slack && !(leak.is_news && levels_off) &&
         trend.per_hour * kLeakOneIn * slack >= all_per_hour &&
         trend.rise * kLeakOneIn * slack >= threshold;
}

// A pace is known no better than that.
Amount to_two_figures(Resource resource, Amount amount) {
  const bool in_bytes = is_in_bytes(resource);
  std::int64_t step = 1;
  while (in_bytes && amount.count() / step >= 10 * 1024) step *= 1024;
  while (amount.count() / step >= 100) step *= 10;
  return (amount + Amount(step / 2)) / step * step;
}

std::string describe_leaker(Signal signal, const Leak& leak) {
  if (names_folder(leak.consumer))
    return describe_folder(leak.consumer, leak.pod ? &*leak.pod : nullptr);
  if (leak.pod && leak.consumers > 1) {
    return fmt::format("{} in {}, with {} pods here,", workload_name(*leak.pod),
                       leak.pod->ref.namespace_name, leak.consumers);
  }
  if (leak.pod) return "pod " + full_name(leak.pod->ref);
  if (is_service(leak.consumer)) return unit_of(leak.consumer);
  if (leak.consumer != kRemainder) return "the pod with the UID " + leak.consumer;
  return condition_of(signal) == Condition::Disk ? "the use outside all pods and measured folders"
                                                 : "the use outside all pods and services";
}

}  // namespace

std::optional<Headroom> headroom_of(const SignalVerdict& verdict) {
  const Amount threshold = guard_threshold(verdict);
  if (!verdict.level || threshold == Amount()) return std::nullopt;
  return Headroom{verdict.level->available - first_threshold_of(verdict), threshold};
}

bool is_forestalled(Signal signal, const Pressure& pressure) {
  const SignalVerdict& own = pressure.signals[signal];
  return std::any_of(kEvictionSignals.begin(), kEvictionSignals.end(), [&](Signal other) {
    const SignalVerdict& theirs = pressure.signals[other];
    return measure_the_same(signal, other, pressure) &&
           std::pair(first_threshold_of(theirs), signal) >
               std::pair(first_threshold_of(own), other);
  });
}

Forecast make_forecast(Signal signal, const History& history, const std::vector<Pod>& pods,
                       Headroom headroom, Instant now) {
  const std::vector<Leak> owners = growing_owners(signal, history, pods, headroom);
  Forecast forecast;
  if (headroom.room <= Amount() || !owners.empty()) {
    forecast.time_to_threshold =
        headroom.room <= Amount() ? 0s : time_to_grow(headroom.room, lasting_growth(owners, 0s));
  }
  for (Leak leak : owners) {
    const Amount per_hour = lasting_growth(owners, leak.trend.age());
    leak.time_left = time_to_grow(headroom.room, per_hour);
    const auto named = history.leaked_at.find(leak.owner);
    leak.is_news = named == history.leaked_at.end() || now - named->second > kWarningLifetime;
    // Under the threshold it is too late for a warning.
    if (leak.is_news && headroom.room <= Amount()) continue;
    if (is_leak(leak, per_hour, headroom.threshold)) forecast.leaks.push_back(std::move(leak));
  }
  std::sort(forecast.leaks.begin(), forecast.leaks.end(),
            [](const Leak& a, const Leak& b) { return a.trend.per_hour > b.trend.per_hour; });
  return forecast;
}

void record_leaks(History& history, const Forecast& forecast, Instant now) {
  std::erase_if(history.leaked_at,
                [&](const auto& entry) { return now - entry.second > kWarningLifetime; });
  for (const Leak& leak : forecast.leaks) history.leaked_at[leak.owner] = now;
}

std::string describe_leak(Signal signal, const Leak& leak) {
  const Resource resource = resource_of(signal);
  const char* unit = resource == Resource::Pids     ? " threads"
                     : resource == Resource::Inodes ? " inodes"
                                                    : "";
  return fmt::format("{} grows {}{} an hour; the node reaches its threshold of {} in {}",
                     describe_leaker(signal, leak),
                     format_amount(resource, to_two_figures(resource, leak.trend.per_hour)), unit,
                     name_of(signal), describe_roughly(leak.time_left));
}

std::string describe_roughly(Duration time) {
  using std::chrono::round;
  if (time < 90s) return "about a minute";
  if (time < 90min)
    return fmt::format("about {} minutes", round<std::chrono::minutes>(time).count());
  if (time < 48h) return fmt::format("about {} hours", round<std::chrono::hours>(time).count());
  return fmt::format("about {} days", round<std::chrono::days>(time).count());
}

}  // namespace barostat::policy
