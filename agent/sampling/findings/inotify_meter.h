#pragma once

#include "agent/sampling/findings/shortage.h"
#include "probes/tables/inotify.h"

namespace barostat::sampling {

// Instances or watches.
using InotifyPart = Amount probes::InotifyAmounts::*;

struct InotifyCensus {
  probes::InotifyAmounts limits;
  std::map<uid_t, std::map<policy::ConsumerId, probes::InotifyAmounts>> by_user;
  std::string why_no_watches;       // empty if they were counted
  probes::InotifyRefusals refused;  // to `own_user`
  uid_t own_user = 0;

  [[nodiscard]] Amount used_by(uid_t user, InotifyPart part) const;
};

// Of the user who is nearest to the limit.
Reading<Fullness> judge_inotify(const InotifyCensus& census, InotifyPart part);

// A census reads all of /proc, so it is taken seldom: on demand, when the kernel begins or ceases
// to refuse, and otherwise at a pace that its own cost sets.
class InotifyMeter {
 public:
  const Reading<InotifyCensus>& read(const Scene& scene);
  [[nodiscard]] const Reading<InotifyCensus>& last() const { return census_; }

 private:
  [[nodiscard]] Duration rest(probes::InotifyRefusals refused) const;

  Reading<InotifyCensus> census_;
  std::optional<Instant> read_at_;
  std::optional<Instant> counted_at_;
  Duration cost_{};
};

}  // namespace barostat::sampling
