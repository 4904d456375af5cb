#include "probes/disk_io.h"

#include <fmt/core.h>

#include "agent/base/text.h"
#include "probes/proc_text.h"

namespace barostat::probes {
namespace {

// A node with many volumes has a line for each of their devices.
constexpr Bytes kLargestIoFile = mebibytes(1);
constexpr Bytes kSector(512);

std::int64_t io_counter(std::string_view word) {
  return std::max<std::int64_t>(parse_integer(word).value_or(0), 0);
}

}  // namespace

IoTotals& IoTotals::operator+=(const IoTotals& other) {
  read += other.read;
  written += other.written;
  operations += other.operations;
  return *this;
}

IoByDevice parse_io_stat(std::string_view text) {
  IoByDevice devices;
  for (const std::string_view line : split(text, '\n')) {
    // Some kernels leave out the newline after a device that has no figures.
    std::string device;
    for (const std::string_view word : split_words(line)) {
      const auto pair = split(word, '=');
      if (pair.size() != 2) device = word;
      if (pair[0] == "rbytes") devices[device].read = Bytes(io_counter(pair.back()));
      if (pair[0] == "wbytes") devices[device].written = Bytes(io_counter(pair.back()));
      if (pair[0] == "rios" || pair[0] == "wios")
        devices[device].operations += Amount(io_counter(pair.back()));
    }
  }
  return devices;
}

Disks parse_diskstats(std::string_view text) {
  enum Column : std::uint8_t {
    Major = 0,
    Minor = 1,
    Name = 2,
    Reads = 3,
    SectorsRead = 5,
    Writes = 7,
    SectorsWritten = 9,
    BusyMilliseconds = 12
  };
  Disks disks;
  for (const std::string_view line : split(text, '\n')) {
    const auto words = split_words(line);
    if (words.size() <= BusyMilliseconds) continue;
    disks[fmt::format("{}:{}", words[Major], words[Minor])] = {
        std::string(words[Name]),
        {kSector * io_counter(words[SectorsRead]), kSector * io_counter(words[SectorsWritten]),
         Amount(io_counter(words[Reads])) + Amount(io_counter(words[Writes]))},
        std::chrono::milliseconds(static_cast<std::uint32_t>(io_counter(words[BusyMilliseconds])))};
  }
  return disks;
}

IoByDevice read_cgroup_io(const std::string& unified_dir) {
  if (unified_dir.empty()) return {};
  const auto text = read_file(join_path(unified_dir, "io.stat"), kLargestIoFile);
  return text ? parse_io_stat(*text) : IoByDevice();
}

Disks read_disks(const std::string& root) {
  const auto text = read_file(join_path(root, "proc/diskstats"), kLargestIoFile);
  return text ? parse_diskstats(*text) : Disks();
}

Reading<Duration> read_io_stall(const std::string& unified_dir, KeptFiles* kept) {
  KernelFile file(join_path(unified_dir, "io.pressure"), Bytes(256));
  const auto text = file.read_once(kept);
  if (!text) return Reading<Duration>::unsupported("it needs PSI: " + text.error().message);
  if (const auto totals = parse_pressure(*text)) return totals->some;
  return Reading<Duration>::unknown(file.lacks("the totals"));
}

}  // namespace barostat::probes
