#include "agent/model/signal.h"

#include "agent/base/text.h"

namespace barostat {
namespace {

struct SignalFacts {
  std::string_view name;
  Condition condition;
  Resource resource;
};

constexpr PerSignal<SignalFacts> kSignalFacts{{{
    {"memory.available", Condition::Memory, Resource::Memory},
    {"nodefs.available", Condition::Disk, Resource::Disk},
    {"nodefs.inodesFree", Condition::Disk, Resource::Inodes},
    {"imagefs.available", Condition::Disk, Resource::Disk},
    {"imagefs.inodesFree", Condition::Disk, Resource::Inodes},
    {"pid.available", Condition::Pid, Resource::Pids},
}}};

constexpr PerCondition<std::string_view> kConditionTypes{
    {"MemoryPressure", "DiskPressure", "PIDPressure", "NetworkUnavailable"}};
constexpr PerCondition<const char*> kTaintNames{
    {"memory-pressure", "disk-pressure", "pid-pressure", "network-unavailable"}};
constexpr EnumMap<Resource, std::string_view, kResources.size()> kResourceNames{
    {"memory", "disk", "inodes", "pids"}};

}  // namespace

Condition condition_of(Signal signal) { return kSignalFacts[signal].condition; }
Resource resource_of(Signal signal) { return kSignalFacts[signal].resource; }

std::string_view name_of(Signal signal) { return kSignalFacts[signal].name; }
std::string_view name_of(Resource resource) { return kResourceNames[resource]; }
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

std::optional<Resource> parse_resource(std::string_view name) {
  for (const Resource resource : kResources) {
    if (name == name_of(resource)) return resource;
  }
  return std::nullopt;
}

std::string format_amount(Resource resource, Amount amount) {
  const bool in_bytes = resource == Resource::Memory || resource == Resource::Disk;
  return in_bytes ? format_bytes(Bytes(amount.count())) : std::to_string(amount.count());
}

}  // namespace barostat
