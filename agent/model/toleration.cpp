#include "agent/model/toleration.h"

#include <algorithm>

#include "agent/base/text.h"
#include "agent/model/signal.h"

namespace barostat {
namespace {

constexpr std::int64_t kDefaultTolerationSeconds = 300;

using TolerationOperator = Toleration::Operator;

// Kubernetes compares only the plainest spelling: no plus, and no leading zero.
std::optional<std::int64_t> comparable_number(const std::string& text) {
  const auto number = parse_integer(text);
  return number && std::to_string(*number) == text ? number : std::nullopt;
}

bool covers_value(const Toleration& toleration, const std::string& value) {
  if (toleration.op == TolerationOperator::Exists) return true;
  if (toleration.op == TolerationOperator::Equal) return toleration.value == value;
  const auto have = comparable_number(value);
  const auto bound = comparable_number(toleration.value);
  return have && bound &&
         (toleration.op == TolerationOperator::Gt ? *have > *bound : *have < *bound);
}

std::optional<std::string> fault_in_tolerated_value(const Toleration& toleration) {
  if (toleration.op == TolerationOperator::Equal) return fault_in_value(toleration.value);
  if (toleration.op == TolerationOperator::Exists) {
    if (toleration.value.empty()) return std::nullopt;
    return "the operator Exists takes no value; remove the value " + in_quotes(toleration.value) +
           ", or use Equal";
  }
  if (comparable_number(toleration.value)) return std::nullopt;
  return "the operators Gt and Lt cannot compare with " + in_quotes(toleration.value) +
         "; give a whole number with no leading zero, such as \"900\"";
}

Toleration read_toleration(const Json& json, FieldReader& reader) {
  reader.check_spelling(json, {"key", "operator", "value", "effect", "tolerationSeconds"});
  Toleration toleration{.key = reader.text(json, "key"),
                        .value = reader.text(json, "value"),
                        .seconds = reader.integer(json, "tolerationSeconds")};
  if (!reader.text(json, "operator").empty()) {
    toleration.op = static_cast<TolerationOperator>(
        reader.choice(json, "operator", {"Equal", "Exists", "Gt", "Lt"}));
  }
  if (!reader.text(json, "effect").empty()) toleration.effect = read_effect(json, reader);

  if (!toleration.key.empty()) {
    reader.check(json, "key", fault_in_key(toleration.key));
  } else if (toleration.op != TolerationOperator::Exists) {
    reader.check(
        json, "operator",
        "a toleration with an empty key cannot use the operator Equal, which is the "
        "default, nor Gt or Lt; give a key, or set \"operator: Exists\" to tolerate every key");
  }
  reader.check(json, "value", fault_in_tolerated_value(toleration));
  if (toleration.seconds && toleration.effect != Effect::NoExecute) {
    reader.check(json, "tolerationSeconds",
                 "tolerationSeconds needs \"effect: NoExecute\"; set that effect, or remove "
                 "tolerationSeconds");
  }
  return toleration;
}

// The controller overwrites a toleration that differs only in its seconds, and keeps its place.
void put_daemon_toleration(std::vector<Toleration>& tolerations, std::string_view key,
                           Effect effect) {
  const Toleration wanted{.key = std::string(key),
                          .op = TolerationOperator::Exists,
                          .effect = effect,
                          .automatic = true};
  bool found = false;
  for (Toleration& present : tolerations) {
    if (present.key != key || present.op != wanted.op || present.effect != effect) continue;
    found = true;
    if (present.seconds) present = wanted;
  }
  if (!found) tolerations.push_back(wanted);
}

bool covers_key_and_effect(const Toleration& toleration, std::string_view key, Effect effect) {
  return (toleration.key.empty() || toleration.key == key) &&
         (!toleration.effect || toleration.effect == effect);
}

}  // namespace

bool tolerates(const Toleration& toleration, const Taint& taint) {
  return covers_key_and_effect(toleration, taint.key, taint.effect) &&
         covers_value(toleration, taint.value);
}

const Toleration* find_toleration(const std::vector<Toleration>& tolerations, const Taint& taint) {
  for (const Toleration& toleration : tolerations) {
    if (tolerates(toleration, taint)) return &toleration;
  }
  return nullptr;
}

std::vector<Toleration> read_tolerations(const Json& pod_spec, FieldReader& reader) {
  std::vector<Toleration> tolerations;
  for (const Json& item : reader.mappings(pod_spec, "tolerations")) {
    tolerations.push_back(read_toleration(item, reader));
  }
  return tolerations;
}

Result<std::vector<Toleration>> tolerations_of(const Json& pod_spec) {
  FieldReader reader;
  return reader.finish(read_tolerations(pod_spec, reader));
}

void add_daemon_set_tolerations(std::vector<Toleration>& tolerations, bool host_network) {
  put_daemon_toleration(tolerations, kNotReadyKey, Effect::NoExecute);
  put_daemon_toleration(tolerations, kUnreachableKey, Effect::NoExecute);
  put_daemon_toleration(tolerations, kUnschedulableKey, Effect::NoSchedule);
  for (const Condition condition : kConditions) {
    if (condition == Condition::Network && !host_network) continue;
    put_daemon_toleration(tolerations, standard_taint_key(condition), Effect::NoSchedule);
  }
}

void add_default_tolerations(std::vector<Toleration>& tolerations) {
  for (const std::string_view key : {kNotReadyKey, kUnreachableKey}) {
    // The admission plugin does not look at the value, so one that never matches still counts.
    if (std::any_of(tolerations.begin(), tolerations.end(), [&](const Toleration& present) {
          return covers_key_and_effect(present, key, Effect::NoExecute);
        })) {
      continue;
    }
    tolerations.push_back({.key = std::string(key),
                           .op = TolerationOperator::Exists,
                           .effect = Effect::NoExecute,
                           .seconds = kDefaultTolerationSeconds,
                           .automatic = true});
  }
}

}  // namespace barostat
