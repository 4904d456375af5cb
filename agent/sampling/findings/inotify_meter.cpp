#include "agent/sampling/findings/inotify_meter.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "agent/base/clock.h"
#include "agent/base/text.h"
#include "probes/features.h"

namespace barostat::sampling {
namespace {

using probes::InotifyAmounts;

// Enough for the 1,048,576 watches that a kernel allows by default at most. It must fit in the
// unit's MemoryMax.
constexpr Bytes kMostMemoryForWatches = mebibytes(256);

Reading<InotifyCensus> take_inotify_census(const Scene& scene, probes::InotifyRefusals refused) {
  const std::string& root = scene.host.root;
  const auto limits = probes::read_inotify_limits(root);
  if (!limits) return Reading<InotifyCensus>::absent_like(limits);
  InotifyCensus census{.limits = *limits, .refused = refused, .own_user = geteuid()};
  const Bytes needed = probes::memory_to_count_watches(root, limits->watches);
  const Bytes spare = std::clamp(scene.spare_memory, Bytes(), kMostMemoryForWatches);
  if (needed > spare) {
    census.why_no_watches =
        fmt::format("to count the watches could take {} of memory, and barostat may use {}",
                    format_bytes(needed), format_bytes(spare));
  }
  const auto instances = probes::list_inotify_instances(root, needed <= spare);
  const ProcessOwners owners(scene.host);
  for (const probes::InotifyInstance& instance : instances) {
    InotifyAmounts& held = census.by_user[instance.user][owners.of(instance.pid)];
    held.instances += Amount(1);
    held.watches += instance.watches;
  }
  return census;
}

}  // namespace

Amount InotifyCensus::used_by(uid_t user, InotifyPart part) const {
  Amount sum;
  if (!by_user.contains(user)) return sum;
  for (const auto& [consumer, held] : by_user.at(user)) sum += held.*part;
  return sum;
}

Reading<Fullness> judge_inotify(const InotifyCensus& census, InotifyPart part) {
  const bool of_watches = part == &InotifyAmounts::watches;
  const bool is_refused = of_watches ? census.refused.watches : census.refused.instances;
  if (of_watches && !is_refused && !census.why_no_watches.empty())
    return Reading<Fullness>::unknown(census.why_no_watches);
  const Amount limit = census.limits.*part;
  uid_t user = census.own_user;
  // The kernel's refusal proves more than a count can.
  Amount used = std::max(census.used_by(user, part), is_refused ? limit : Amount());
  for (const auto& [other, held] : census.by_user) {
    if (const Amount more = census.used_by(other, part); more > used)
      std::tie(user, used) = std::pair(other, more);
  }
  Fullness fullness{ratio_of(used, std::max(limit, Amount(1)))};
  if (fullness.share < kShortShare) return fullness;
  fullness.shortage = fmt::format(
      "user {} has {} inotify {} of the {} that it may, and beyond that its programs cannot watch "
      "files",
      user, used.count(), of_watches ? "watches" : "instances", limit.count());
  if (!census.by_user.contains(user)) return fullness;
  std::map<policy::ConsumerId, Amount> amounts;
  for (const auto& [consumer, held] : census.by_user.at(user)) amounts[consumer] = held.*part;
  fullness.holdings = holdings_of(amounts, used);
  return fullness;
}

const Reading<InotifyCensus>& InotifyMeter::read(const Scene& scene) {
  // Both findings of one look go by one census.
  if (std::exchange(read_at_, scene.now) == scene.now) return census_;
  const auto refused =
      probes::is_live_root(scene.host.root) ? probes::try_inotify() : probes::InotifyRefusals();
  if (!scene.on_demand && counted_at_ && scene.now - *counted_at_ < rest(refused)) return census_;
  const Instant began_at = monotonic_now();
  census_ = take_inotify_census(scene, refused);
  cost_ = monotonic_now() - began_at;
  counted_at_ = scene.now;
  return census_;
}

Duration InotifyMeter::rest(probes::InotifyRefusals refused) const {
  // For each of these, the share of a core that counting may take is its inverse.
  constexpr int kRestWhileShort = 1000;
  constexpr int kRestWhenCalm = 50'000;
  if (census_ && census_->refused != refused) return {};
  const auto is_calm = [&](InotifyPart part) {
    const auto fullness = judge_inotify(*census_, part);
    return !fullness || fullness->shortage.empty();
  };
  if (!census_ || (is_calm(&InotifyAmounts::instances) && is_calm(&InotifyAmounts::watches)))
    return std::clamp<Duration>(cost_ * kRestWhenCalm, 5min, 1h);
  return std::min<Duration>(cost_ * kRestWhileShort, 10min);
}

}  // namespace barostat::sampling
