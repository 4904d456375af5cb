#include "agent/client/kubernetes/follower.h"

#include <unistd.h>

#include <random>

#include "agent/base/clock.h"
#include "agent/client/kubernetes/retry_delay.h"

namespace barostat::client {
namespace {

class Follower {
 public:
  Follower(ApiServer& server, const Subscription& subscription)
      : server_(server), subscription_(subscription) {}

  void run() {
    while (!server_.stop_signal().raised()) {
      if (!version_ || path_ != subscription_.collection().path) {
        list();
      } else {
        watch(*version_);
      }
    }
  }

 private:
  void list() {
    const auto listed = subscription_.list();
    if (!listed) return start_over(listed.error());
    version_ = *listed;
    path_ = subscription_.collection().path;
  }

  void watch(std::string from_version) {
    const Timing& timing = server_.timing();
    const auto duration = std::chrono::ceil<std::chrono::seconds>(timing.shortest_watch * (1 + chance()));
    const Instant start = monotonic_now();
    const auto ended = server_.watch(
        subscription_.collection(), from_version, duration,
        [&](const std::string& type, const Json& object) -> std::optional<ApiError> {
          const std::string& version = object["metadata"]["resourceVersion"].text();
          if (!version.empty()) version_ = version;
          if (type == "BOOKMARK") return std::nullopt;
          return subscription_.on_change(type == "DELETED", object);
        });
    const Duration lasted = monotonic_now() - start;
    const bool progressed = ended && version_ != from_version;
    if (progressed || (lasted >= timing.steady_watch && (ended || ended.error().failure != Failure::Unreachable))) {
      failures_ = 0;
    }
    if (!ended) return start_over(ended.error());
    // One stream that is cut is no outage: the next goes on from the same version, or fails.
    if (!progressed && lasted < timing.first_retry * 2 && failures_ > 0) {
      return start_over({Failure::Unreachable, "the API server ends each watch at once"});
    }
    pause({});
  }

  void start_over(const ApiError& error) {
    version_.reset();
    if (server_.stop_signal().raised()) return;
    // A version that has become too old is routine, unless new lists do not help.
    constexpr int kQuietRelists = 3;
    if (error.failure != Failure::Gone || failures_ >= kQuietRelists) subscription_.on_failure(error);
    pause(error);
  }

  void pause(const ApiError& error) {
    server_.stop_signal().wait(retry_delay(error, ++failures_, server_.timing().first_retry, chance()));
  }

  double chance() { return std::uniform_real_distribution<>()(random_); }

  ApiServer& server_;
  const Subscription& subscription_;
  std::optional<std::string> version_;  // empty: list first
  std::string path_;                    // changes if a credential brings the node's name
  int failures_ = 0;
  // Not std::random_device, which may block early in a boot.
  std::minstd_rand random_{static_cast<unsigned>(monotonic_now().time_since_epoch().count() + getpid())};
};

}  // namespace

void follow(ApiServer& server, const Subscription& subscription) {
  Follower(server, subscription).run();
}

}  // namespace barostat::client
