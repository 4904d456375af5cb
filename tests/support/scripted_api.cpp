#include "tests/support/scripted_api.h"

#include <algorithm>

#include "agent/base/documents.h"

namespace barostat::testing {
namespace {

Json merged_conditions(const Json& present, const Json& changes) {
  std::vector<Json> conditions = present.items();
  for (const Json& change : changes.items()) {
    std::erase_if(conditions, [&](const Json& old) { return old["type"] == change["type"]; });
    if (!change.has("$patch")) conditions.push_back(change);
  }
  Json merged = Json::array();
  for (const Json& condition : conditions) merged.push_back(condition);
  return merged;
}

}  // namespace

ScriptedApi::ScriptedApi(Json pods)
    : node_(Json::object(
          {{"kind", "Node"},
           {"metadata", Json::object({{"name", "edge"}, {"uid", "n1"}, {"resourceVersion", "1"}})},
           {"spec",
            Json::object({{"taints", Json::array({Json::object({{"key", kForeignTaint},
                                                                {"effect", "NoSchedule"}})})}})}})),
      pods_(std::move(pods)),
      server_([this](const SeenRequest& request, const Peer& peer) { answer(request, peer); }) {}

void ScriptedApi::set_fault(Fault fault) {
  const std::lock_guard lock(mutex_);
  if (fault) ++faults_set_;
  fault_ = std::move(fault);
}

void ScriptedApi::set_annotation(const std::string& key, const std::string& value) {
  const std::lock_guard lock(mutex_);
  Json node = node_;
  node.at("metadata").at("annotations").at(key) = value;
  store(std::move(node));
}

std::vector<std::string> ScriptedApi::taint_keys() const {
  const std::lock_guard lock(mutex_);
  std::vector<std::string> keys;
  for (const Json& taint : node_["spec"]["taints"].items()) keys.push_back(taint["key"].text());
  std::sort(keys.begin(), keys.end());
  return keys;
}

void ScriptedApi::store(Json node) {
  if (node == node_) return;
  Json& version = node.at("metadata").at("resourceVersion");
  version = std::to_string(std::stoi(version.text()) + 1);
  node_ = std::move(node);
}

std::pair<int, Json> ScriptedApi::patch(const SeenRequest& request) {
  const Json body = parse_json(request.body, "patch").or_throw();
  const Json& version = body["metadata"]["resourceVersion"];
  if (!version.is_null() && version != node_["metadata"]["resourceVersion"]) {
    return {409, Json::object({{"kind", "Status"}, {"reason", "Conflict"}})};
  }
  Json node = node_;
  if (request.mentions("/status")) {
    node.at("status").at("conditions") =
        merged_conditions(node_["status"]["conditions"], body["status"]["conditions"]);
    for (const auto& [key, value] : body["metadata"]["annotations"].members()) {
      node.at("metadata").at("annotations").at(key) = value;
      if (value.is_null()) node.at("metadata").at("annotations").erase(key);
    }
  } else {
    node.at("spec").at("taints") = body["spec"]["taints"];
  }
  if (request.mentions("dryRun=All")) return {200, node};
  store(std::move(node));
  return {200, node_};
}

void ScriptedApi::answer(const SeenRequest& request, const Peer& peer) {
  std::unique_lock lock(mutex_);
  const Fault fault = fault_;
  const int fault_number = faults_set_;
  lock.unlock();
  if (fault && fault(request, peer)) return;
  if (request.is_watch()) return stream(request, peer, fault_number);

  lock.lock();
  std::pair<int, Json> reply{200, node_};
  if (request.method == "PATCH") {
    reply = patch(request);
  } else if (request.method == "POST") {
    if (request.mentions("/eviction")) ++evictions_;
    reply = {201, Json::object({{"kind", "Status"}})};
  } else if (request.mentions("fieldSelector")) {
    Json items = request.mentions("/pods") ? pods_ : Json::array();
    if (request.mentions("/nodes")) items.push_back(node_);
    reply.second = Json::object(
        {{"metadata", Json::object({{"resourceVersion", node_["metadata"]["resourceVersion"]}})},
         {"items", std::move(items)}});
  }
  lock.unlock();
  peer.reply(reply.first, to_json_text(reply.second));
}

void ScriptedApi::stream(const SeenRequest& request, const Peer& peer, int fault_number) {
  peer.begin_stream();
  ++open_watches_;
  std::string told;
  while (peer.stays() && faults_set_ == fault_number) {
    std::unique_lock lock(mutex_);
    const std::string version = node_["metadata"]["resourceVersion"].text();
    if (!request.mentions("/nodes") || version == told) continue;
    told = version;
    if (request.mentions("resourceVersion=" + version + "&")) continue;
    const std::string line =
        to_json_text(Json::object({{"type", "MODIFIED"}, {"object", node_}})) + "\n";
    lock.unlock();
    const std::size_t step = dribbling_ ? 1 : line.size();
    for (std::size_t at = 0; at < line.size(); at += step) peer.send_chunk(line.substr(at, step));
  }
  --open_watches_;
  peer.hang_up();
}

}  // namespace barostat::testing
