#include "probes/cni_addresses.h"

#include "agent/base/documents.h"
#include "agent/base/files.h"
#include "agent/base/host_paths.h"
#include "agent/base/text.h"
#include "probes/go_json.h"

namespace barostat::probes {
namespace {

constexpr std::string_view kHostLocalDataDir = "/var/lib/cni/networks";
// The count is only for show, and the folder has a file for each pod.
constexpr Duration kLeaseCountPeriod = 30s;

Result<AddressUse> count_leases(const std::string& root, const HostLocalConfig& config) {
  Json ipam = config.ipam;
  if (!config.subnet_file.empty()) {
    const auto path = resolve_in_root(root, join_path(root, config.subnet_file));
    const auto text = path ? read_file(*path, kMaxConfigFileSize) : path;
    if (!text) return text.error();
    ipam.at("ranges") = flannel_ranges(*text);
  }
  std::string data_dir = go_string(ipam, "datadir");
  if (data_dir.empty()) data_dir = kHostLocalDataDir;
  const std::string folder = join_path(join_path(root, data_dir), config.network_name);
  const auto resolved = resolve_in_root(root, folder);
  const auto leases = resolved ? list_folder(*resolved) : resolved.error();
  auto use = fullest_range_set(ipam, leases ? *leases : std::vector<std::string>());
  if (!use) return use;
  // A missing folder is no count of 0: the runtime may see another filesystem there.
  if (!leases) return leases.error();
  use->lease_folder = printable(folder);
  return use;
}

}  // namespace

Reading<AddressUse> AddressProbe::read(const std::string& root, const Reading<CniSample>& cni,
                                       Instant now) {
  if (!cni) return Reading<AddressUse>::absent_like(cni);
  if (!cni->ready) return Reading<AddressUse>::unknown("the CNI is not ready");
  if (!cni->host_local) return Reading<AddressUse>::unsupported("no host-local on the host");
  if (now >= recount_at_ || counted_ != *cni->host_local) {
    counted_ = *cni->host_local;
    recount_at_ = now + kLeaseCountPeriod;
    const auto use = count_leases(root, counted_);
    count_ = use ? *use : Reading<AddressUse>::unknown(printable(use.error().message));
  }
  return count_;
}

}  // namespace barostat::probes
