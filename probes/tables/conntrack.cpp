#include "probes/tables/conntrack.h"

#include <tuple>

#include "agent/base/files.h"

namespace barostat::probes {

std::map<std::string, Amount> sample_connection_sources(const std::string& root) {
  // The list is in the order of a hash, so its first entries are a fair sample. Older kernels walk
  // it from its start for each page that is read.
  constexpr int kSampledConnections = 2000;
  constexpr std::string_view kSource = " src=";
  std::map<std::string, Amount> sources;
  const std::string path = join_path(root, "proc/net/nf_conntrack");
  const auto file = open_to_read(path);
  if (!file) return sources;
  int left = kSampledConnections;
  std::ignore =
      for_each_line(file->get(), path, kibibytes(4), [&](std::string_view line) -> Result<Done> {
        if (const auto at = line.find(kSource); at != std::string_view::npos) {
          line.remove_prefix(at + kSource.size());
          sources[std::string(line.substr(0, line.find(' ')))] += Amount(1);
        }
        if (--left == 0) return Error{"the sample is whole"};
        return Done{};
      });
  return sources;
}

}  // namespace barostat::probes
