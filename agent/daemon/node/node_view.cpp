#include "agent/daemon/node/node_view.h"

#include "agent/base/text.h"

namespace barostat::daemon {
namespace {

constexpr Duration kWatchLagAllowed = 2s;

bool is_older_node(const std::optional<Node>& a, const std::optional<Node>& b) {
  if (!a || !b) return false;
  const auto first = parse_integer(a->resource_version);
  const auto second = parse_integer(b->resource_version);
  return first && second && *first < *second;
}

}  // namespace

void NodeView::on_watch(const std::optional<Node>& node, Instant now) {
  if (is_older_node(node, node_)) {
    if (!doubted_at_) doubted_at_ = now + kWatchLagAllowed;
    return;
  }
  node_ = node;
  watched_since_request_ = true;
  doubted_at_.reset();
}

void NodeView::on_request() { watched_since_request_ = false; }

void NodeView::on_reply(std::optional<Node> node) {
  doubted_at_.reset();
  if (!watched_since_request_ || is_older_node(node_, node)) node_ = std::move(node);
}

}  // namespace barostat::daemon
