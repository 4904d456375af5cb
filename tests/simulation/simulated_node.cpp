#include "tests/simulation/simulated_node.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "agent/base/text.h"
#include "agent/policy/eviction/explanation.h"

namespace barostat::testing {
namespace {

constexpr double kRestartSeconds = 2;
// A container that restarts takes its memory back at this many MiB a second, not all at once.
constexpr double kWarmUpSpeed = 500;

Duration simulated_duration(double seconds) {
  return Duration(static_cast<std::int64_t>(seconds * 1e6));
}

bool is_on_host(const SimulatedPod& spec) { return spec.kind >= Kind::Service; }

}  // namespace

Curve steady(double level) {
  return [=](double) { return level; };
}

Curve ramp(double from, double per_second, double start, double to) {
  return [=](double age) { return std::min(to, from + per_second * std::max(0.0, age - start)); };
}

Curve swinging(double level, double period, double phase, double depth) {
  return [=](double age) {
    return level * (1 + depth * std::sin(2 * std::numbers::pi * (age / period + phase)));
  };
}

Curve sawtooth(double peak, double swing, double period, double phase) {
  return
      [=](double age) { return peak * (1 - swing + swing * std::fmod(age / period + phase, 1)); };
}

SimulatedNode::SimulatedNode(double capacity, double room, const std::vector<SimulatedPod>& pods,
                             Signal signal)
    : signal_(signal), capacity_(capacity), room_(room) {
  if (signal == Signal::PidAvailable) unusable = 300;
  for (const SimulatedPod& spec : pods) add(spec);
}

void SimulatedNode::add(const SimulatedPod& spec) {
  const Bytes request(amount(spec.request).count());
  lives_.push_back({.spec = spec, .started_at = std::max(spec.starts_at, seconds_) + spec.pull});
  pods_.push_back(
      {.ref = {spec.kind == Kind::AnnotatedPod ? "kube-system" : "default", spec.name, spec.name},
       .host_uid = (is_on_host(spec) ? "/" : "") + spec.name,
       .owner = spec.owner,
       .template_hash = spec.template_hash,
       .qos = spec.qos,
       .is_job = spec.is_job,
       .keeps_data = spec.keeps_data,
       .annotated = spec.kind == Kind::AnnotatedPod || spec.annotated,
       .priority = spec.kind == Kind::CriticalPod ? kCriticalPriority : spec.priority,
       .memory_request = request,
       .storage_request = request,
       .grace = spec.grace});
  if (spec.limit) pods_.back().memory_limit = Bytes(amount(*spec.limit).count());
}

void SimulatedNode::grow(const std::string& name, Curve more) {
  Life& life = lives_[index_of(name)];
  life.more = std::move(more);
  life.more_from = seconds_;
}

void SimulatedNode::give_threshold(double value, bool hard, Duration grace) {
  SignalThresholds& thresholds = pressure_settings.thresholds[signal_];
  (hard ? thresholds.hard : thresholds.soft) =
      Threshold{{.at_least = amount(value)}, Origin::Flag, grace};
}

Instant SimulatedNode::now() const { return Instant(1h) + simulated_duration(seconds_); }

policy::ConsumerId SimulatedNode::id_of(std::size_t at) const {
  const SimulatedPod& spec = lives_[at].spec;
  if (spec.kind == Kind::Folder) return {policy::Kind::Folder, pods_[at].host_uid};
  return {is_on_host(spec) ? policy::Kind::Service : policy::Kind::Pod, pods_[at].host_uid};
}

Amount SimulatedNode::amount(double value) const {
  const Resource resource = resource_of(signal_);
  const bool bytes = resource == Resource::Memory || resource == Resource::Disk;
  return Amount(static_cast<std::int64_t>(bytes ? value * (1 << 20) : value));
}

double SimulatedNode::use_of(const Life& life, double lag) const {
  const double age = std::min(seconds_, life.ends_at.value_or(seconds_)) - life.started_at;
  if (age < 0) return 0;
  const double more_for = std::min(age, age + life.started_at - life.more_from);
  const double wanted = life.spec.use(age) + (life.more ? life.more(more_for) : 0);
  const double last = life.started_at > 0 ? std::min(wanted, age * kWarmUpSpeed) : wanted;
  const auto frees_from = life.spec.shared ? life.leaves_at : life.ends_at;
  if (!frees_from) return last;
  return last * std::clamp(1 - (seconds_ - lag - *frees_from) / freeing_seconds, 0.0, 1.0);
}

double SimulatedNode::volume_of(const Life& life) const {
  const double age = std::min(seconds_, life.ends_at.value_or(seconds_)) - life.started_at;
  return life.spec.volume && age >= 0 ? life.spec.volume(age) : 0;
}

double SimulatedNode::available() const {
  double left = room_ - host_use(seconds_);
  for (const Life& life : lives_) left -= use_of(life, showing_seconds) + volume_of(life);
  return left;
}

std::size_t SimulatedNode::index_of(const std::string& name) const {
  std::size_t at = 0;
  while (lives_.at(at).spec.name != name) ++at;
  return at;
}

void SimulatedNode::restart_barostat(bool keeps_history) {
  round_ = policy::Round(keeps_history ? round_.histories() : policy::Histories());
  request_.reset();
}

void SimulatedNode::start_terminating(const std::string& name, std::chrono::seconds grace) {
  const std::size_t at = index_of(name);
  Life& life = lives_[at];
  const double waited = life.spec.ignores_sigterm ? seconds_of(grace) : 0;
  const double due = seconds_ + kubelet_seconds + waited;
  life.ends_at = std::min(life.ends_at.value_or(due), due);
  life.leaves_at = std::min(life.leaves_at.value_or(due), due);
  pods_[at].terminating = true;
  pods_[at].grace = grace;
}

void SimulatedNode::run(double seconds, const std::function<bool()>& done) {
  round_.pressure_settings = pressure_settings;
  round_.eviction_settings = eviction_settings;
  const double end = seconds_ + seconds;
  while (seconds_ < end && !ran_out && !(done && done())) {
    double delay = step();
    delay = std::max(delay,
                     under_threshold_since_ ? shortest_short_step_seconds : shortest_step_seconds);
    if (request_) delay = std::min(delay, request_->answered_at - seconds_);
    stalled_seconds_ += delay * stall_share();
    seconds_ += delay;
  }
}

Duration SimulatedNode::read() {
  const double left = std::max(0.0, available());
  // Forks fail with the PIDs under 300 still free, but for the few that boot has taken.
  ran_out = left <= std::max(0.0, unusable - 50) && has_last_resort(resource_of(signal_));
  SignalReading& reading = readings_.signals[signal_];
  reading.fault = read_only ? FilesystemFault::ReadOnly : FilesystemFault::None;
  if (readable) {
    reading.level = Level{amount(left), amount(capacity_), amount(unusable)};
    reading.taken_at = now();
    const Duration stalled = simulated_duration(stalled_seconds_);
    readings_.stall = StallCounters{stalled, stalled.count()};
  }
  return round_.read({readings_, now(), WallTime(now().time_since_epoch()), allowed});
}

policy::Usage SimulatedNode::measure() const {
  policy::Usage usage;
  for (std::size_t at = 0; at < lives_.size(); ++at) {
    const SimulatedPod& spec = lives_[at].spec;
    if (spec.volume && seconds_ >= lives_[at].started_at) {
      policy::Use volume{.reclaimable = amount(volume_of(lives_[at]))};
      if (!pods_[at].finished)
        volume.shares[volume.writer = pods_[at].host_uid] = volume.reclaimable;
      usage[{policy::Kind::Folder, "/volumes/" + spec.name}] = volume;
    }
    if (pods_[at].finished && !is_on_host(spec)) continue;
    const Amount reclaimable = amount(use_of(lives_[at], 0));
    usage[id_of(at)] =
        policy::Use{.reclaimable = reclaimable,
                    .by_kubelet = reclaimable,
                    .outlives_kill = spec.shared ? reclaimable : Amount(),
                    .why_untouchable = spec.kind == Kind::UntouchableService ? "it is vital" : ""};
  }
  return usage;
}

double SimulatedNode::step() {
  run_kubelet();
  if (request_ && seconds_ >= request_->answered_at - 1e-9) answer();
  const Duration delay = read();
  const policy::Pressure& pressure = round_.pressure();
  tainted = pressure.conditions[condition_of(signal_)].status == ConditionStatus::True;
  if (pressure.signals[signal_].status != policy::SignalStatus::Low) {
    under_threshold_since_.reset();
  } else if (under_threshold_since_) {
    longest_shortage_seconds =
        std::max(longest_shortage_seconds, seconds_ - *under_threshold_since_);
  } else {
    under_threshold_since_ = seconds_;
    ++crossings_;
  }
  if (round_.wants_usage(signal_)) {
    ++looks;
    const policy::Decision decision = round_.decide(signal_, pods_, measure());
    if (decision.action) carry_out(*decision.action);
    if (decision.inaction) inactions.push_back(*decision.inaction);
    forecast = round_.take_forecast(signal_);
    for (const policy::Leak& leak : forecast.leaks) {
      if (leak.is_news) warnings.push_back({leak, seconds_});
    }
  }
  if (const auto action = round_.follow_up(pods_)) carry_out(*action);
  return seconds_of(delay);
}

void SimulatedNode::run_kubelet() {
  const double drained = freeing_seconds + showing_seconds;
  for (std::size_t at = 0; at < lives_.size(); ++at) {
    Life& life = lives_[at];
    Pod& pod = pods_[at];
    if (life.spec.ends_at && seconds_ >= *life.spec.ends_at && !life.leaves_at) {
      life.ends_at = life.leaves_at = life.spec.ends_at;
    }
    pod.finished = is_on_host(life.spec) || seconds_ < life.started_at - life.spec.pull ||
                   (life.leaves_at && seconds_ > *life.leaves_at + freeing_seconds);
    if (!life.ends_at) continue;
    const bool restarts = life.leaves_at ? life.spec.comes_back : !life.spec.shared;
    if (!restarts ||
        seconds_ < life.leaves_at.value_or(*life.ends_at) + drained + kRestartSeconds) {
      continue;
    }
    if (life.leaves_at) {
      pod.host_uid = pod.ref.uid = life.spec.name + std::to_string(++life.generation);
      pod.finished = pod.terminating = false;
    }
    life = {.spec = life.spec,
            .started_at = seconds_,
            .generation = life.generation,
            .more = life.more};
  }
}

void SimulatedNode::note(const policy::Action& action) {
  const bool on_host = action.consumer.kind == policy::Kind::Service;
  Deed deed{action, seconds_, on_host ? action.consumer.name.substr(1) : action.pod.ref.name,
            crossings_};
  for (const Life& life : lives_) deed.uses.push_back(use_of(life, 0));
  deeds.push_back(std::move(deed));
}

void SimulatedNode::carry_out(const policy::Action& action) {
  if (action.method == policy::Method::Evict) {
    round_.eviction_sent(action);
    request_ = {action, seconds_ + api_seconds};
    return;
  }
  note(action);
  Life& life = lives_[index_of(deeds.back().name)];
  life.ends_at = std::min(life.ends_at.value_or(seconds_), seconds_);
  round_.killed(action, true);
}

void SimulatedNode::answer() {
  const policy::Action action = std::exchange(request_, std::nullopt)->action;
  auto answer = api_up ? policy::Answer::Accepted : policy::Answer::Failed;
  if (api_up && lives_[index_of(action.pod.ref.name)].spec.has_budget) {
    answer = policy::Answer::Refused;
  }
  if (answer == policy::Answer::Accepted) {
    start_terminating(action.pod.ref.name, action.grace);
    note(action);
  }
  round_.eviction_answered(action, answer);
}

std::string SimulatedNode::story() const {
  std::vector<std::string> lines;
  for (const Deed& deed : deeds) {
    lines.push_back(std::string(name_of(deed.action.method)) + " " + deed.name);
  }
  if (ran_out) lines.emplace_back("ran out");
  return join(lines, ", ");
}

bool SimulatedNode::only_lost(const std::string& name) const {
  const auto is_named = [&](const Deed& deed) { return deed.name == name; };
  return !ran_out && !deeds.empty() && std::all_of(deeds.begin(), deeds.end(), is_named);
}

bool SimulatedNode::has_lost(const std::string& name) const {
  return std::any_of(deeds.begin(), deeds.end(),
                     [&](const Deed& deed) { return deed.name == name; });
}

bool SimulatedNode::held_for(policy::Skip skip) const {
  return std::any_of(inactions.begin(), inactions.end(),
                     [&](const policy::Inaction& inaction) { return inaction.skip == skip; });
}

}  // namespace barostat::testing
