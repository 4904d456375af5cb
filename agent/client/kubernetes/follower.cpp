#include "agent/client/kubernetes/follower.h"

#include <unistd.h>

#include <random>
#include <utility>

#include "agent/base/clock.h"
#include "agent/client/kubernetes/retry_delay.h"

namespace barostat::client {
namespace {

constexpr int kQuietRetries = 3;

class Follower {
 public:
  Follower(ApiServer& server, const Subscription& subscription)
      : server_(server), subscription_(subscription) {}

  void run() {
    while (!server_.stop_signal().raised()) {
      const int epoch = server_.epoch();
      const bool new_epoch = std::exchange(epoch_, epoch) != epoch;
      if (!version_ || listed_source_ != source() ||
          (new_epoch && subscription_.lists_each_epoch)) {
        list();
      } else {
        watch();
      }
    }
  }

 private:
  // A new credential may bring the node's name, or another cluster.
  [[nodiscard]] std::string source() const {
    return server_.credentials().server_url() + subscription_.collection().path;
  }

  void list() {
    const auto listed = subscription_.list();
    if (!listed) return start_over(listed.error());
    version_ = *listed;
    listed_source_ = source();
  }

  void watch() {
    const std::string from_version = version_.value_or("");
    const Timing& timing = server_.timing();
    const auto duration =
        std::chrono::ceil<std::chrono::seconds>(timing.shortest_watch * (1 + chance()));
    const Instant start = monotonic_now();
    const auto ended =
        server_.watch(subscription_.collection(), from_version, duration, epoch_,
                      [&](const std::string& type, const Json& object) -> std::optional<ApiError> {
                        const std::string& version = object["metadata"]["resourceVersion"].text();
                        if (!version.empty()) version_ = version;
                        if (type == "BOOKMARK") return std::nullopt;
                        return subscription_.on_change(type == "DELETED", object);
                      });
    const bool lasted = monotonic_now() - start >= timing.steady_watch;
    // A server that never answered also took its time.
    const bool served = ended ? lasted || version_ != from_version
                              : lasted && ended.error().failure != Failure::Unreachable;
    if (served) failures_ = 0;
    if (!ended) return start_over(ended.error());
    if (server_.epoch() != epoch_) {
      // Requests that keep failing must not bring a storm of watches.
      if (!lasted) server_.stop_signal().wait(timing.first_retry);
      return;
    }
    // A stream that ends is no outage: the next goes on from the same version, or fails.
    if (failures_ >= kQuietRetries) {
      return start_over({Failure::Unreachable, "the API server ends each watch at once"});
    }
    pause({});
  }

  void start_over(const ApiError& error) {
    version_.reset();
    if (server_.stop_signal().raised()) return;
    // A version that has become too old is routine, unless new lists do not help.
    if (error.failure != Failure::Gone || failures_ >= kQuietRetries)
      subscription_.on_failure(error);
    pause(error);
  }

  void pause(const ApiError& error) {
    server_.stop_signal().wait(
        retry_delay(error, ++failures_, server_.timing().first_retry, chance()));
  }

  double chance() { return std::uniform_real_distribution<>()(random_); }

  ApiServer& server_;
  const Subscription& subscription_;
  std::optional<std::string> version_;  // empty: list first
  std::string listed_source_;
  int epoch_ = 0;
  int failures_ = 0;
  // Not std::random_device, which may block early in a boot.
  std::minstd_rand random_{
      static_cast<unsigned>(monotonic_now().time_since_epoch().count() + getpid())};
};

}  // namespace

void follow(ApiServer& server, const Subscription& subscription) {
  Follower(server, subscription).run();
}

}  // namespace barostat::client
