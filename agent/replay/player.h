// Runs the daemon's round on the lines of a recording. It reads nothing else, and changes nothing.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "agent/base/json.h"
#include "agent/base/result.h"
#include "agent/policy/round.h"

namespace barostat::replay {

constexpr Bytes kLongestRecordedLine = mebibytes(4);
// Declared at once, in one reading, or kept in the history.
constexpr std::size_t kMostRecordedConsumers = 20'000;

struct Deed {
  std::string target;  // its ID
  policy::Action action;
};

// The answer to one reading.
struct Verdict {
  Json time;  // as it was written
  WallTime wall;
  Signal signal = Signal::MemoryAvailable;
  policy::ConditionVerdict condition;
  std::optional<std::string> cause;  // IDs, like those that leak
  std::vector<std::string> leaking;
  std::vector<policy::Leak> news;
  std::vector<Deed> deeds;
  std::optional<policy::Inaction> inaction;
  Duration next{};
};

class Player {
 public:
  // `adjust` changes the settings that the recording gives, or the defaults.
  using Adjust = std::function<void(policy::PressureSettings&, policy::EvictionSettings&)>;
  explicit Player(Adjust adjust);

  // Only a reading has a verdict. After an error the player is of no more use.
  Result<std::optional<Verdict>> play(std::string_view line);
  [[nodiscard]] bool has_begun() const { return capacities_.has_value(); }

 private:
  struct Request {
    policy::Action action;
    bool answered = false;
  };

  // All of these throw InputError.
  std::optional<Verdict> take(const Json& line);
  void take_header(const Json& line);
  void take_pod(const Json& json);
  void take_service(const Json& json);
  void take_gone(const std::string& id);
  void take_answer(const std::string& uid, policy::Answer answer);
  void take_settings(const Json& json);
  void take_history(const Json& json);
  void take_usage(const Json& line, Signal signal);
  Verdict take_reading(const Json& line);
  void read_level(const Json& line, Signal signal, Instant now);
  void decide(const Json& line, Verdict& verdict);
  void carry_out(const policy::Action& action, const std::string& outcome, Verdict& verdict);
  void check_counts() const;

  [[nodiscard]] policy::ConsumerId consumer_of(const std::string& id) const;
  [[nodiscard]] std::string id_of(const policy::ConsumerId& consumer) const;

  Adjust adjust_;
  policy::Round round_;
  std::optional<Json> capacities_;
  Readings readings_;
  Instant now_;
  std::vector<Pod> pods_;
  std::map<std::string, std::string> host_uids_;  // by ID
  std::map<std::string, bool> untouchable_;       // by a service's ID
  PerSignal<std::map<std::string, policy::Use>> details_;
  PerSignal<std::optional<policy::Usage>> usage_;  // the latest
  PerSignal<std::optional<policy::ConsumerId>> causes_;
  std::map<std::string, Request> requests_;  // the last eviction of each pod, by ID
};

}  // namespace barostat::replay
