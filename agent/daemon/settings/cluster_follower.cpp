#include "agent/daemon/settings/cluster_follower.h"

#include "agent/base/clock.h"

namespace barostat::daemon {
namespace {

// As long as the longest Retry-After that the client obeys.
constexpr Duration kLongestSettingsWait = 1min;

}  // namespace

ClusterFollower::ClusterFollower(const Services& services, Task on_news)
    : services_(services), on_news_(std::move(on_news)) {}

void ClusterFollower::start() {
  awaits_answer_ = true;
  const auto on_config_map = [this](const Result<Json>& config_map) {
    auto files = config_map ? config::cluster_files_in(*config_map) : config_map.error();
    services_.loop.post([this, files = std::move(files)] {
      files_ = files;
      awaits_answer_ = false;
      trouble_.clear();
      on_news_();
    });
  };
  const auto on_failure = [this](const client::ApiError& error) {
    services_.loop.post([this, error] {
      if (error.failure == client::Failure::Forbidden) awaits_answer_ = false;
      trouble_ = error.message;
      if (!awaits_answer_) services_.wake();
    });
  };
  watch_.submit([this, on_config_map, on_failure] {
    services_.client.follow_settings({on_config_map, on_failure});
  });
}

bool ClusterFollower::awaits_answer() const {
  return awaits_answer_ && (!waits_until_ || monotonic_now() < *waits_until_);
}

void ClusterFollower::set_labels(const Labels& labels) {
  if (labels_ == labels) return;
  if (!waits_until_) waits_until_ = monotonic_now() + kLongestSettingsWait;
  labels_ = labels;
  on_news_();
}

std::optional<ClusterTexts> ClusterFollower::texts() const {
  if (!files_ || !labels_) return std::nullopt;
  if (!*files_) return files_->error();
  return config::files_for_node(**files_, *labels_);
}

}  // namespace barostat::daemon
