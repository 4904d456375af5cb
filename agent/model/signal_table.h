// Every signal, and what it measures. The rest of the program goes by these rows.
#pragma once

#include <array>
#include <string_view>

#include "agent/base/units.h"

namespace barostat {

enum class Condition { Memory, Disk, Pid, Network };

enum class Resource { Memory, Disk, Inodes, Pids, Count };

struct ResourceRow {
  Resource resource;
  std::string_view name;
  std::string_view unit;  // ends the names of its metrics
};

inline constexpr auto kResourceTable = std::to_array<ResourceRow>({
    {Resource::Memory, "memory", "bytes"},
    {Resource::Disk, "disk", "bytes"},
    {Resource::Inodes, "inodes", "inodes"},
    {Resource::Pids, "pids", "pids"},
});

enum class Signal {
  MemoryAvailable,
  NodefsAvailable,
  NodefsInodesFree,
  ImagefsAvailable,
  ImagefsInodesFree,
  PidAvailable,
  MemoryStall,
  CniReady,
  LogfsAvailable,
  LogfsInodesFree,
  Count
};

// How a signal is found to be low.
enum class Rule {
  Level,      // what is available is under a threshold
  Stall,      // the node thrashes
  Readiness,  // the CNI has not been ready for a grace period
};

// What follows when it is low. Each includes the one before.
enum class Response {
  Report,  // in `check`, `status`, `doctor` and the metrics, by its default threshold alone
  Taint,   // its condition is raised
  Evict,   // its consumers are measured, and the cause is ended
};

// A percentage of the capacity, kept between two bounds.
struct DefaultThreshold {
  float percent = 0;
  Amount at_least;
  Amount at_most{INT64_MAX};
};

struct SignalRow {
  Signal signal;
  std::string_view name;
  Rule rule;
  Response response;
  Condition condition;
  Resource resource;            // for the level rule
  DefaultThreshold hard;        // likewise
  std::string_view low_reason;  // of its condition; starts with "Barostat"
  std::string_view remedy;      // from `doctor`, if it cannot be read
};

inline constexpr std::string_view kProcRemedy =
    "let barostat read the host's /proc; in a container, mount it and set --host-root";
inline constexpr std::string_view kNodefsRemedy =
    "check that mount, or name the kubelet's folder with --nodefs-path";
inline constexpr std::string_view kImagefsRemedy =
    "check that mount, or name the runtime's folder with --imagefs-path";

// clang-format off
inline constexpr auto kSignalTable = std::to_array<SignalRow>({
    {Signal::MemoryAvailable, "memory.available", Rule::Level, Response::Evict, Condition::Memory,
     Resource::Memory, {5, amount_of(mebibytes(100)), amount_of(gibibytes(1))},
     "BarostatMemoryLow", kProcRemedy},
    {Signal::NodefsAvailable, "nodefs.available", Rule::Level, Response::Evict, Condition::Disk,
     Resource::Disk, {10}, "BarostatNodefsLow", kNodefsRemedy},
    {Signal::NodefsInodesFree, "nodefs.inodesFree", Rule::Level, Response::Evict, Condition::Disk,
     Resource::Inodes, {5}, "BarostatNodefsInodesLow", kNodefsRemedy},
    {Signal::ImagefsAvailable, "imagefs.available", Rule::Level, Response::Evict, Condition::Disk,
     Resource::Disk, {15}, "BarostatImagefsLow", kImagefsRemedy},
    {Signal::ImagefsInodesFree, "imagefs.inodesFree", Rule::Level, Response::Evict, Condition::Disk,
     Resource::Inodes, {5}, "BarostatImagefsInodesLow", kImagefsRemedy},
    {Signal::PidAvailable, "pid.available", Rule::Level, Response::Evict, Condition::Pid,
     Resource::Pids, {10}, "BarostatPIDsLow", kProcRemedy},
    // A stall that lasts is a shortage of memory.available, which evicts.
    {Signal::MemoryStall, "memory.stall", Rule::Stall, Response::Taint, Condition::Memory,
     Resource::Memory, {}, "BarostatMemoryThrashing"},
    // Its probe gives the reason.
    {Signal::CniReady, "cni.ready", Rule::Readiness, Response::Taint, Condition::Network},
    // The kubelet has no signal for the pods' logs, and pods run on without them. A threshold that
    // was given for nodefs may be more than this whole filesystem.
    {Signal::LogfsAvailable, "logfs.available", Rule::Level, Response::Report, Condition::Disk,
     Resource::Disk, {10}, "", "check that mount"},
    {Signal::LogfsInodesFree, "logfs.inodesFree", Rule::Level, Response::Report, Condition::Disk,
     Resource::Inodes, {5}, "", "check that mount"},
});
// clang-format on

}  // namespace barostat
