// Look-ups in the table of signals.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "agent/base/enum_map.h"
#include "agent/model/signal_table.h"

namespace barostat {

template <class Row, std::size_t Size, class Enum>
constexpr bool has_each_row_in_order(const std::array<Row, Size>& table, Enum Row::*key) {
  for (std::size_t at = 0; at < Size; ++at) {
    if (table[at].*key != static_cast<Enum>(at)) return false;
  }
  return Size == static_cast<std::size_t>(Enum::Count);
}
static_assert(has_each_row_in_order(kSignalTable, &SignalRow::signal));
static_assert(has_each_row_in_order(kResourceTable, &ResourceRow::resource));

// The keys of the rows that pass a test.
template <const auto& Table, auto Key, auto Test>
constexpr auto keys_where() {
  std::array<std::remove_cvref_t<decltype(Table[0].*Key)>,
             std::count_if(Table.begin(), Table.end(), Test)>
      keys{};
  std::size_t count = 0;
  for (const auto& row : Table) {
    if (Test(row)) keys[count++] = row.*Key;
  }
  return keys;
}

constexpr bool is_any_signal(const SignalRow&) { return true; }
constexpr bool takes_thresholds(const SignalRow& row) {
  return row.rule == Rule::Level && row.response != Response::Report;
}
constexpr bool evicts(const SignalRow& row) { return row.response == Response::Evict; }
constexpr bool is_evicted_for(const ResourceRow& of) {
  return std::any_of(kSignalTable.begin(), kSignalTable.end(), [&](const SignalRow& row) {
    return evicts(row) && row.resource == of.resource;
  });
}

constexpr bool is_the_cni_alone(const SignalRow& row) {
  return row.condition != Condition::Network || !takes_thresholds(row);
}
static_assert(std::all_of(kSignalTable.begin(), kSignalTable.end(), is_the_cni_alone),
              "only the CNI raises NetworkUnavailable: load balancers drop such a node");

inline constexpr auto kSignals = keys_where<kSignalTable, &SignalRow::signal, is_any_signal>();
// Those that `eviction-hard` and its kin may name.
inline constexpr auto kThresholdSignals =
    keys_where<kSignalTable, &SignalRow::signal, takes_thresholds>();
// The kubelet has these too.
inline constexpr auto kEvictionSignals = keys_where<kSignalTable, &SignalRow::signal, evicts>();
// Those whose consumers are measured.
inline constexpr auto kResources =
    keys_where<kResourceTable, &ResourceRow::resource, is_evicted_for>();
inline constexpr std::array kConditions{Condition::Memory, Condition::Disk, Condition::Pid,
                                        Condition::Network};

template <class T>
using PerSignal = EnumMap<Signal, T, kSignals.size()>;
template <class T>
using PerCondition = EnumMap<Condition, T, kConditions.size()>;

constexpr const SignalRow& row_of(Signal signal) {
  return kSignalTable[static_cast<std::size_t>(signal)];
}
constexpr const ResourceRow& row_of(Resource resource) {
  return kResourceTable[static_cast<std::size_t>(resource)];
}
constexpr Condition condition_of(Signal signal) { return row_of(signal).condition; }
constexpr Resource resource_of(Signal signal) { return row_of(signal).resource; }
constexpr bool raises(Signal signal, Condition condition) {
  return condition_of(signal) == condition && row_of(signal).response != Response::Report;
}
constexpr bool is_in_bytes(Resource resource) { return row_of(resource).unit == "bytes"; }
// A kill frees memory and PIDs, but no disk.
constexpr bool has_last_resort(Resource resource) {
  return resource == Resource::Memory || resource == Resource::Pids;
}

std::string_view name_of(Signal signal);        // memory.available
std::string_view name_of(Resource resource);    // memory, disk, inodes, pids
std::string_view name_of(Condition condition);  // MemoryPressure: the standard condition's type

std::string own_condition_type(Condition condition);  // BarostatMemoryPressure
std::string standard_taint_key(Condition condition);  // node.kubernetes.io/memory-pressure
std::string own_taint_key(Condition condition);       // barostat/memory-pressure

std::optional<Signal> parse_signal(std::string_view name);
std::optional<Resource> parse_resource(std::string_view name);
// 100Mi for bytes, and a plain number for all else.
std::string format_amount(Resource resource, Amount amount);
// To two figures, and with a unit: 120Mi, or 350 threads.
std::string describe_roughly(Resource resource, Amount amount);

}  // namespace barostat
