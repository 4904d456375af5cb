#include "agent/sampling/findings/report.h"

#include <algorithm>

#include "agent/base/ip_address.h"
#include "agent/base/text.h"
#include "agent/model/owner.h"
#include "agent/policy/eviction/explanation.h"

namespace barostat::sampling {
namespace {

// Null if it is no pod, or if the API has not listed it.
const Pod* pod_behind(const Holding& holding, const std::vector<Pod>& pods) {
  const auto address = parse_ip_address(holding.address);
  const auto pod = std::ranges::find_if(pods, [&](const Pod& one) {
    if (address) return std::ranges::count(one.addresses, *address) > 0;
    return holding.consumer == policy::ConsumerId{policy::Kind::Pod, one.host_uid};
  });
  return pod == pods.end() ? nullptr : &*pod;
}

Finding finding_of(std::string_view resource, const Fullness& fullness,
                   const std::vector<Pod>& pods) {
  std::multimap<double, const Holding*, std::greater<>> largest;
  for (const Holding& one : fullness.holdings) {
    const bool has_name = one.consumer.kind != policy::Kind::Rest || !one.address.empty();
    if (has_name && one.share >= kHolderShare) largest.emplace(one.share, &one);
  }
  Finding finding{std::string(resource)};
  std::vector<std::string> clauses;
  for (const auto& [share, holding] : largest) {
    const Pod* pod = pod_behind(*holding, pods);
    const std::string name = printable(pod == nullptr && !holding->address.empty()
                                           ? holding->address
                                           : policy::consumer_name(holding->consumer, pod));
    if (clauses.empty()) finding.holder = name;
    if (clauses.empty() && pod != nullptr) finding.pod = *pod;
    const bool is_pod = pod != nullptr || holding->consumer.kind == policy::Kind::Pod;
    clauses.push_back((is_pod ? "pod " : "") + name + " " + printable(holding->has));
  }
  finding.message = fullness.shortage + "; " +
                    (clauses.empty() ? "no pod or service is known to have a large part of it"
                                     : join(clauses, ", and "));
  return finding;
}

Json top_entry(const policy::ConsumerId& consumer, const std::vector<Pod>& pods) {
  const Pod* pod = pod_behind({consumer}, pods);
  return Json::object({{"kind", consumer.kind == policy::Kind::Pod ? "pod" : "host"},
                       {"name", policy::consumer_name(consumer, pod)},
                       {"owner", pod != nullptr && owner_of(*pod) ? workload_name(*pod) : ""}});
}

template <class Key>
Json largest_first(std::multimap<Key, Json, std::greater<>> entries) {
  Json list = Json::array();
  for (auto& [key, entry] : entries) list.push_back(std::move(entry));
  return list;
}

Json with_rates(Json entry, const probes::IoTotals& io, Duration length) {
  const double per_second = 1 / seconds_of(length);
  entry.append("usage", scaled(io.read + io.written, per_second));
  entry.append("readPerSecond", scaled(io.read, per_second));
  entry.append("writtenPerSecond", scaled(io.written, per_second));
  entry.append("operationsPerSecond", scaled(io.operations, per_second));
  return entry;
}

}  // namespace

std::vector<Finding> findings_in(const std::vector<Sighting>& sightings,
                                 const std::vector<Pod>& pods) {
  std::vector<Finding> findings;
  for (const auto& [resource, fullness] : sightings) {
    if (fullness && !fullness->shortage.empty())
      findings.push_back(finding_of(resource, *fullness, pods));
  }
  return findings;
}

Json to_json(const std::vector<Finding>& findings) {
  Json list = Json::array();
  for (const Finding& finding : findings) {
    list.push_back(Json::object({{"resource", finding.resource},
                                 {"message", finding.message},
                                 {"holder", text_or_null(finding.holder)}}));
  }
  return list;
}

Json findings_report(const std::vector<Sighting>& sightings, const std::vector<Pod>& pods) {
  Json unknown = Json::object();
  for (const auto& [resource, fullness] : sightings) {
    if (!fullness) unknown.append(std::string(resource), fullness.why());
  }
  return Json::object(
      {{"findings", to_json(findings_in(sightings, pods))}, {"unknown", std::move(unknown)}});
}

Json io_report(const Reading<Traffic>& traffic, Duration length, const std::vector<Pod>& pods) {
  const Traffic known = traffic.if_known().value_or(Traffic());
  std::multimap<Bytes, Json, std::greater<>> consumers;
  std::set<std::string> used;
  for (const auto& [consumer, devices] : known.consumers) {
    for (const auto& [device, io] : devices) {
      used.insert(device);
      if (load_of(io) == Bytes()) continue;
      Json entry = top_entry(consumer, pods);
      entry.append("disk", known.disks.contains(device) ? known.disks.at(device).name : device);
      consumers.emplace(load_of(io), with_rates(std::move(entry), io, length));
    }
  }
  std::multimap<Duration, Json, std::greater<>> disks;
  for (const auto& [device, disk] : known.disks) {
    if (!used.contains(device) || load_of(disk.io) == Bytes()) continue;
    const auto percent = std::min<std::int64_t>(disk.busy * 100 / length, 100);
    disks.emplace(
        disk.busy,
        with_rates(Json::object({{"name", disk.name}, {"busyPercent", percent}}), disk.io, length));
  }
  return Json::object({{"resource", "io"},
                       {"detail", text_or_null(traffic.why())},
                       {"disks", largest_first(std::move(disks))},
                       {"consumers", largest_first(std::move(consumers))}});
}

Json inotify_report(const Reading<InotifyCensus>& census, const std::vector<Pod>& pods) {
  using probes::InotifyAmounts;
  const InotifyCensus known = census.if_known().value_or(InotifyCensus());
  const auto with_amounts = [&](Json entry, const InotifyAmounts& held) {
    entry.append("instances", held.instances);
    entry.append("watches", known.why_no_watches.empty() ? Json(held.watches) : Json());
    return entry;
  };
  const auto nearness = [&](const InotifyAmounts& held) {
    return std::max(ratio_of(held.instances, std::max(known.limits.instances, Amount(1))),
                    ratio_of(held.watches, std::max(known.limits.watches, Amount(1))));
  };
  std::multimap<double, Json, std::greater<>> users;
  std::multimap<double, Json, std::greater<>> consumers;
  for (const auto& [user, holders] : known.by_user) {
    const InotifyAmounts all{known.used_by(user, &InotifyAmounts::instances),
                             known.used_by(user, &InotifyAmounts::watches)};
    users.emplace(nearness(all), with_amounts(Json::object({{"user", user}}), all));
    for (const auto& [consumer, held] : holders) {
      Json entry = top_entry(consumer, pods);
      entry.append("user", user);
      entry = with_amounts(std::move(entry), held);
      entry.append("usage", Json(entry["watches"]));
      consumers.emplace(nearness(held), std::move(entry));
    }
  }
  return Json::object({{"resource", "inotify"},
                       {"detail", text_or_null(census ? known.why_no_watches : census.why())},
                       {"maxInstances", census ? Json(known.limits.instances) : Json()},
                       {"maxWatches", census ? Json(known.limits.watches) : Json()},
                       {"users", largest_first(std::move(users))},
                       {"consumers", largest_first(std::move(consumers))}});
}

}  // namespace barostat::sampling
