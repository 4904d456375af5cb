#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "agent/base/enum_map.h"
#include "agent/base/units.h"

namespace barostat {

// The signals that have a level. Memory stall and CNI readiness are readings of their own.
enum class Signal {
  MemoryAvailable,
  NodefsAvailable,
  NodefsInodesFree,
  ImagefsAvailable,
  ImagefsInodesFree,
  PidAvailable,
};
enum class Condition { Memory, Disk, Pid, Network };
enum class Resource { Memory, Disk, Inodes, Pids };

inline constexpr std::array kSignals{Signal::MemoryAvailable,   Signal::NodefsAvailable,
                                     Signal::NodefsInodesFree,  Signal::ImagefsAvailable,
                                     Signal::ImagefsInodesFree, Signal::PidAvailable};
inline constexpr std::array kConditions{Condition::Memory, Condition::Disk, Condition::Pid,
                                        Condition::Network};
inline constexpr std::array kResources{Resource::Memory, Resource::Disk, Resource::Inodes,
                                       Resource::Pids};

template <class T>
using PerSignal = EnumMap<Signal, T, kSignals.size()>;
template <class T>
using PerCondition = EnumMap<Condition, T, kConditions.size()>;

Condition condition_of(Signal signal);
Resource resource_of(Signal signal);

std::string_view name_of(Signal signal);        // memory.available
std::string_view name_of(Resource resource);    // memory, disk, inodes, pids
std::string_view name_of(Condition condition);  // MemoryPressure: the standard condition's type
std::string own_condition_type(Condition condition);  // BarostatMemoryPressure
std::string standard_taint_key(Condition condition);  // node.kubernetes.io/memory-pressure
std::string own_taint_key(Condition condition);       // barostat/memory-pressure

std::optional<Resource> parse_resource(std::string_view name);

// 100Mi for bytes, a plain number for inodes and PIDs.
std::string format_amount(Resource resource, Amount amount);

}  // namespace barostat
