#pragma once

#include "agent/config/cluster_files.h"
#include "agent/daemon/services.h"
#include "agent/daemon/worker.h"

namespace barostat::daemon {

using ClusterTexts = Result<std::vector<config::ConfigFile>>;

// Follows the ConfigMap, and picks the keys that the Node's labels ask for.
class ClusterFollower {
 public:
  // `on_news` runs on the loop.
  ClusterFollower(const Services& services, Task on_news);

  void start();
  void set_labels(const Labels& labels);

  // None until both the ConfigMap and the Node have been read.
  [[nodiscard]] std::optional<ClusterTexts> texts() const;
  // It has started, and the cluster has neither answered nor forbidden it. A minute after the Node
  // was read, it stops waiting.
  [[nodiscard]] bool awaits_answer() const;
  // Why the ConfigMap cannot be read; empty if it can.
  [[nodiscard]] const std::string& trouble() const { return trouble_; }

 private:
  Services services_;
  Task on_news_;
  bool awaits_answer_ = false;
  std::optional<Instant> waits_until_;
  std::string trouble_;
  std::optional<Result<std::vector<config::ClusterFile>>> files_;
  std::optional<Labels> labels_;
  Worker watch_{"watch-settings"};
};

}  // namespace barostat::daemon
