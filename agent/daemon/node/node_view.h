#pragma once

#include <optional>

#include "agent/model/node.h"

namespace barostat::daemon {

// The newest Node that we know of, from a watch and from replies, which overtake each other.
class NodeView {
 public:
  [[nodiscard]] const std::optional<Node>& node() const { return node_; }

  void on_watch(const std::optional<Node>& node, Instant now);
  void on_request();
  void on_reply(std::optional<Node> node);

  // Set while the watch is behind. If it still is by then, the versions may have gone back, as
  // after etcd is restored, and the Node is to be read afresh.
  [[nodiscard]] std::optional<Instant> doubted_at() const { return doubted_at_; }

 private:
  std::optional<Node> node_;
  bool watched_since_request_ = false;
  std::optional<Instant> doubted_at_;
};

}  // namespace barostat::daemon
