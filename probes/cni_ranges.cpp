#include "probes/cni_ranges.h"

#include <algorithm>
#include <optional>

#include "agent/base/ip_address.h"
#include "agent/base/text.h"
#include "probes/go_json.h"

namespace barostat::probes {
namespace {

struct IpRange {
  IpAddress first;
  IpAddress last;
  IpAddress gateway;  // never handed out

  [[nodiscard]] bool spans(const IpAddress& address) const {
    return first <= address && address <= last;
  }

  [[nodiscard]] Amount capacity() const {
    Amount distance;
    for (std::size_t byte = 0; byte < first.size(); ++byte) {
      if (distance.count() > INT64_MAX / 256) return Amount(INT64_MAX);
      distance = distance * 256 + Amount(last[byte] - first[byte]);
    }
    return distance + Amount(spans(gateway) ? 0 : 1);
  }
};

Result<IpRange> parse_ip_range(const Json& json) {
  const std::string text = go_string(json, "subnet");
  // Calico fills it in for each pod, from the API.
  if (lower_case(text).starts_with("usepodcidr")) {
    return Error{"the range is the Node's podCIDR, which the config does not hold"};
  }
  const auto subnet = parse_ip_subnet(text);
  if (!subnet || subnet->host_bits < 2)
    return Error{in_quotes(text) + " is no subnet that host-local can use"};
  IpRange range{subnet->lowest, subnet->highest};
  ++range.first.back();
  range.gateway = range.first;
  if (subnet->ipv4) --range.last.back();  // the broadcast address
  for (const auto& [key, address] : {std::pair{"rangestart", &range.first},
                                     {"rangeend", &range.last},
                                     {"gateway", &range.gateway}}) {
    const std::string given = go_string(json, key);
    if (given.empty()) continue;
    const auto parsed = parse_ip_address(given);
    if (!parsed) return Error{in_quotes(given) + " is no IP address"};
    *address = *parsed;
  }
  if (range.first < subnet->lowest || range.last > subnet->highest || range.first > range.last ||
      range.capacity() == Amount(0)) {
    return Error{"rangeStart and rangeEnd mark no part of " + in_quotes(text)};
  }
  return range;
}

Result<AddressUse> use_of_range_set(const Json& set, const std::vector<IpAddress>& leased) {
  Amount capacity;
  std::int64_t used = 0;
  std::vector<std::string> subnets;
  for (const Json& item : set.items()) {
    const auto range = parse_ip_range(item);
    if (!range) return range.error();
    capacity += range->capacity();
    used += std::count_if(leased.begin(), leased.end(), [&](const IpAddress& address) {
      return range->spans(address) && address != range->gateway;
    });
    subnets.push_back(printable(go_string(item, "subnet")));
  }
  if (subnets.empty()) return Error{"a range set is empty"};
  return AddressUse{used, capacity.count(), join(subnets, ", ")};
}

// Of two that are as full, the smaller runs out first.
std::pair<double, std::int64_t> fullness_of(const AddressUse& use) {
  return {static_cast<double>(use.used) / static_cast<double>(use.capacity), -use.capacity};
}

}  // namespace

Result<AddressUse> fullest_range_set(const Json& ipam, const std::vector<std::string>& leases) {
  std::vector<IpAddress> leased;
  for (const std::string& name : leases) {
    if (const auto address = parse_ip_address(name)) leased.push_back(*address);
  }
  std::vector<Json> sets = go_field(ipam, "ranges").items();
  // The older form: one range, in the section itself.
  if (!go_string(ipam, "subnet").empty()) sets.push_back(Json::array({ipam}));
  std::optional<AddressUse> fullest;
  for (const Json& set : sets) {
    auto use = use_of_range_set(set, leased);
    if (!use) return use;
    if (!fullest || fullness_of(*use) > fullness_of(*fullest)) fullest = std::move(*use);
  }
  if (!fullest) return Error{"the config names no range"};
  return std::move(*fullest);
}

Json flannel_ranges(std::string_view subnet_file) {
  Json sets = Json::array();
  for (const std::string_view line : split(subnet_file, '\n')) {
    if (!line.starts_with("FLANNEL_SUBNET=") && !line.starts_with("FLANNEL_IPV6_SUBNET=")) continue;
    const std::string_view subnet = trim(line.substr(line.find('=') + 1));
    sets.push_back(Json::array({Json::object({{"subnet", subnet}})}));
  }
  return sets;
}

}  // namespace barostat::probes
