#include "agent/model/signal.h"

#include "agent/base/text.h"

namespace barostat {
namespace {

constexpr PerCondition<std::string_view> kConditionTypes{"MemoryPressure", "DiskPressure",
                                                         "PIDPressure", "NetworkUnavailable"};
constexpr PerCondition<const char*> kTaintNames{"memory-pressure", "disk-pressure", "pid-pressure",
                                                "network-unavailable"};

}  // namespace

std::string_view name_of(Signal signal) { return row_of(signal).name; }
std::string_view name_of(Resource resource) { return row_of(resource).name; }
std::string_view name_of(Condition condition) { return kConditionTypes[condition]; }

std::string own_condition_type(Condition condition) {
  return std::string("Barostat").append(name_of(condition));
}

std::string standard_taint_key(Condition condition) {
  return std::string("node.kubernetes.io/") + kTaintNames[condition];
}

std::string own_taint_key(Condition condition) {
  return std::string("barostat/") + kTaintNames[condition];
}

std::optional<Signal> parse_signal(std::string_view name) {
  for (const SignalRow& row : kSignalTable) {
    if (name == row.name) return row.signal;
  }
  return std::nullopt;
}

std::optional<Resource> parse_resource(std::string_view name) {
  for (const Resource resource : kResources) {
    if (name == name_of(resource)) return resource;
  }
  return std::nullopt;
}

std::string format_amount(Resource resource, Amount amount) {
  return is_in_bytes(resource) ? format_bytes(Bytes(amount.count()))
                               : std::to_string(amount.count());
}

std::string describe_roughly(Resource resource, Amount amount) {
  std::int64_t step = 1;
  while (is_in_bytes(resource) && amount.count() / step >= 10 * 1024) step *= 1024;
  while (amount.count() / step >= 100) step *= 10;
  std::string text = format_amount(resource, (amount + Amount(step / 2)) / step * step);
  if (is_in_bytes(resource)) return text;
  return text + (resource == Resource::Pids ? " threads" : " inodes");
}

}  // namespace barostat
