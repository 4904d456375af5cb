#include "agent/model/pod_resources.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <vector>

#include "agent/base/text.h"
#include "agent/model/quantity.h"

namespace barostat {
namespace {

// Kubernetes adds quantities before it rounds them.
struct Exact {
  Amount units;
  Amount thousandths;

  auto operator<=>(const Exact& other) const {
    return saturated() && other.saturated() ? units <=> other.units
                                            : thousandths <=> other.thousandths;
  }
  bool operator==(const Exact& other) const { return (*this <=> other) == 0; }
  Exact operator+(const Exact& other) const {
    return {units + other.units, thousandths + other.thousandths};
  }
  [[nodiscard]] bool saturated() const { return thousandths == Amount(INT64_MAX); }
  [[nodiscard]] Bytes bytes() const {
    return Bytes((saturated() ? units : (thousandths + Amount(999)) / 1000).count());
  }
};

using ResourceList = std::map<std::string, Exact>;

// A container's resources, or the pod's own.
struct Demand {
  ResourceList requests;
  ResourceList limits;
  ResourceList allocated;   // differs from the requests while a resize waits
  bool runs_first = false;  // an init container that ends before the next one starts
};

Exact amount_in(const ResourceList& list, const std::string& resource) {
  const auto found = list.find(resource);
  return found == list.end() ? Exact{} : found->second;
}

Result<ResourceList> read_resource_list(const Json& json, const std::string& field) {
  if (!json.is_null() && !json.is_object()) return Error{field + " must be a map"};
  ResourceList list;
  for (const auto& [name, value] : json.members()) {
    // YAML has spellings of a number, such as 1_000_000, that a quantity has not.
    const auto whole = value.is_null() ? 0 : value.integer();
    const auto quantity =
        parse_quantity(whole ? std::to_string(*whole) : std::string(trim(value.text())));
    const std::string place = field + "." + printable(name);
    if (!quantity) return Error{place + ": " + quantity.error().message};
    if (quantity->units < 0) return Error{place + ": " + in_quotes(value.text()) + " is negative"};
    list[name] = {Amount(quantity->units), Amount(quantity->thousandths)};
  }
  return list;
}

Result<Demand> read_demand(const Json& json, const std::string& field) {
  if (!json.is_null() && !json.is_object()) return Error{field + " must be a map"};
  const auto requests = read_resource_list(json["requests"], field + ".requests");
  if (!requests) return requests.error();
  const auto limits = read_resource_list(json["limits"], field + ".limits");
  if (!limits) return limits.error();
  return Demand{.requests = *requests, .limits = *limits};
}

ResourceList allocated_to(const Json& container, const Json& statuses) {
  for (const Json& status : statuses.items()) {
    if (status["name"] != container["name"]) continue;
    if (auto list = read_resource_list(status["allocatedResources"], "")) return *list;
  }
  return {};
}

// Init containers first, as they start.
Result<std::vector<Demand>> read_container_demands(const Json& pod) {
  std::vector<Demand> demands;
  for (const bool init : {true, false}) {
    const std::string_view key = init ? "initContainers" : "containers";
    const Json& list = pod["spec"][key];
    const Json& statuses = pod["status"][init ? "initContainerStatuses" : "containerStatuses"];
    if (!list.is_null() && !list.is_array())
      return Error{fmt::format("spec.{} must be a list", key)};
    int index = 0;
    for (const Json& container : list.items()) {
      const std::string field = fmt::format("spec.{}[{}]", key, index++);
      if (!container.is_object()) return Error{field + " must be a map"};
      auto demand = read_demand(container["resources"], field + ".resources");
      if (!demand) return demand.error();
      // As the API server does, take a missing request from its limit.
      demand->requests.insert(demand->limits.begin(), demand->limits.end());
      demand->allocated = allocated_to(container, statuses);
      demand->runs_first = init && container["restartPolicy"].text() != "Always";
      demands.push_back(std::move(*demand));
    }
  }
  return demands;
}

Exact granted_request(const Demand& demand, const std::string& resource) {
  return amount_in(demand.allocated.contains(resource) ? demand.allocated : demand.requests,
                   resource);
}

// The most that the containers ask for at any one time.
Exact peak_request(const std::vector<Demand>& containers, const std::string& resource) {
  Exact lasting;
  Exact peak;
  for (const Demand& container : containers) {
    const Exact now = lasting + granted_request(container, resource);
    if (!container.runs_first) lasting = now;
    peak = std::max(peak, now);
  }
  return peak;
}

void fill_pod_requests(Demand& pod, const std::vector<Demand>& containers) {
  if (pod.limits.empty()) return;
  for (const std::string resource : {"cpu", "memory"}) {
    const auto asks = [&](const Demand& one) { return one.requests.contains(resource); };
    if (std::any_of(containers.begin(), containers.end(), asks)) {
      pod.requests.emplace(resource, peak_request(containers, resource));
    }
  }
  pod.requests.insert(pod.limits.begin(), pod.limits.end());
}

// None if any container that lasts may grow without bound.
std::optional<Bytes> memory_limit_of(const Demand& pod, const std::vector<Demand>& containers) {
  if (const Exact own = amount_in(pod.limits, "memory"); own != Exact{}) return own.bytes();
  Exact sum;
  for (const Demand& container : containers) {
    if (container.runs_first) continue;
    const Exact limit = amount_in(container.limits, "memory");
    if (limit == Exact{}) return std::nullopt;
    sum = sum + limit;
  }
  return sum == Exact{} ? std::nullopt : std::optional(sum.bytes());
}

Qos class_of(const std::vector<Demand>& demands) {
  bool asks = false;
  bool guaranteed = true;
  for (const std::string resource : {"cpu", "memory"}) {
    Exact requests;
    Exact limits;
    for (const Demand& demand : demands) {
      requests = requests + amount_in(demand.requests, resource);
      limits = limits + amount_in(demand.limits, resource);
      guaranteed = guaranteed && amount_in(demand.limits, resource) != Exact{};
    }
    asks = asks || requests + limits != Exact{};
    guaranteed = guaranteed && requests == limits;
  }
  if (!asks) return Qos::BestEffort;
  return guaranteed ? Qos::Guaranteed : Qos::Burstable;
}

std::optional<Qos> stated_class(const Json& pod) {
  for (const Qos qos : kQosClasses) {
    if (pod["status"]["qosClass"].text() == name_of(qos)) return qos;
  }
  return std::nullopt;
}

}  // namespace

Result<PodResources> pod_resources(const Json& pod) {
  const auto containers = read_container_demands(pod);
  if (!containers) return containers.error();
  const Json& own_json = pod["spec"]["resources"];
  auto own = read_demand(own_json, "spec.resources");
  if (!own) return own.error();
  fill_pod_requests(*own, *containers);
  if (auto list = read_resource_list(pod["status"]["allocatedResources"], ""))
    own->allocated = *list;
  const auto overhead = read_resource_list(pod["spec"]["overhead"], "spec.overhead");
  if (!overhead) return overhead.error();

  const auto request = [&](const std::string& resource) {
    const bool at_pod_level = own->requests.contains(resource);
    // What the kubelet has allocated to a whole pod includes the overhead.
    if (at_pod_level && own->allocated.contains(resource))
      return own->allocated.at(resource).bytes();
    const Exact asked =
        at_pod_level ? own->requests.at(resource) : peak_request(*containers, resource);
    return asked == Exact{} ? Bytes() : (asked + amount_in(*overhead, resource)).bytes();
  };
  const Qos computed = own_json.is_null() ? class_of(*containers) : class_of({*own});
  return PodResources{.qos = stated_class(pod).value_or(computed),
                      .memory_request = request("memory"),
                      .storage_request = request("ephemeral-storage"),
                      .memory_limit = memory_limit_of(*own, *containers)};
}

}  // namespace barostat
