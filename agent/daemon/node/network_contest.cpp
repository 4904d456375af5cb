#include "agent/daemon/node/network_contest.h"

#include "agent/policy/node/update.h"

namespace barostat::daemon {

bool NetworkContest::update(const Node& node, bool wanted, Instant now) {
  if (!wanted || node.uid != raised_on_uid_) {
    pace_.reset();
    raised_ = false;
  }
  const bool undone = raised_ && !policy::is_true(node, name_of(Condition::Network));
  if (undone) pace_.delay(now);
  raised_ = wanted && policy::raised_by_barostat(node, Condition::Network);
  raised_on_uid_ = node.uid;
  return undone;
}

}  // namespace barostat::daemon
