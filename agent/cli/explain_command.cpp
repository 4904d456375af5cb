#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "agent/base/documents.h"
#include "agent/base/files.h"
#include "agent/base/text.h"
#include "agent/cli/command.h"
#include "agent/cli/manifest_files.h"
#include "agent/client/rest.h"
#include "agent/explain/report.h"
#include "agent/explain/what_if.h"

namespace barostat::cli {
namespace {

using explain::Scene;

Scene scene_from_files(const std::vector<std::string>& paths) {
  Scene scene;
  for (const std::string& path : paths) {
    for (const auto& [source, documents] : read_manifest_files("-f", path, scene.notes)) {
      if (documents.empty()) scene.notes.push_back(printable(source) + " is empty");
      for (const Manifest& manifest : flatten_manifests(documents, source).or_throw()) {
        explain::add_manifest(scene, manifest, source).or_throw();
      }
    }
  }
  explain::note_skipped(scene);
  return scene;
}

client::ApiResult<Done> list_into_scene(Scene& scene, client::RestClient& cluster,
                                        const std::string& kind, const std::string& path) {
  Scene listed;
  auto outcome = cluster.for_each(path, [&](const Json& item) {
    // A newer cluster may hold what this version cannot read. The other objects still count.
    const auto added = explain::add_manifest(listed, {kind, item}, "");
    if (added) return;
    listed.notes.push_back(fmt::format("the cluster's {} {} is skipped: {}", kind,
                                       in_quotes(item["metadata"]["name"].text()),
                                       added.error().message));
  });
  explain::fill_in(scene, std::move(listed));
  return outcome;
}

client::ApiResult<Done> fill_in_from_cluster(Scene& scene, const client::ClientOptions& options) {
  const auto cluster = client::make_rest_client(options);
  auto outcome = list_into_scene(scene, *cluster, "Node", "/api/v1/nodes");
  if (!outcome) return outcome;
  outcome = list_into_scene(scene, *cluster, "Pod",
                            "/api/v1/pods?fieldSelector=" +
                                client::url_encode("status.phase!=Succeeded,status.phase!=Failed"));
  if (!outcome || !explain::needs_namespace_labels(scene)) return outcome;
  return list_into_scene(scene, *cluster, "Namespace", "/api/v1/namespaces");
}

// Else the answer is to come from files alone.
bool asks_cluster(const Invocation& invocation, const Scene& files) {
  if (invocation.has("kubeconfig") || invocation.has("context")) return true;
  if (!files.nodes.empty()) return false;
  if (std::ranges::any_of(client::personal_kubeconfigs(""), path_exists)) return true;
  if (const char* named = std::getenv("KUBECONFIG"); named != nullptr && *named != '\0') {
    throw InputError("KUBECONFIG " + in_quotes(named) + " names no file; mend it, or unset it");
  }
  return false;
}

void suppose_bare_nodes(Scene& scene, std::vector<std::string> names) {
  if (names.empty()) names = {"any-node"};
  for (const std::string& name : names) scene.nodes[name].name = name;
  scene.notes.emplace_back("there is no Node and no cluster, so a node with no labels is supposed");
}

void print_scene_notes(const Scene& scene) {
  for (const std::string& note : scene.notes) fmt::print(stderr, "note: {}\n", printable(note));
}

ExitCode run_explain(const Invocation& invocation) {
  const auto what_if =
      explain::parse_what_if(invocation.values("taint"), invocation.values("pressure"),
                             invocation.has("cordon"))
          .or_throw();
  Scene scene = scene_from_files(invocation.values("filename"));
  // Pods from files are the question; the cluster's pods are then only their neighbours.
  explain::Question question;
  if (!scene.workloads.empty()) {
    question.pods = explain::choose_workloads(scene, invocation.values("pod")).or_throw();
  }

  if (asks_cluster(invocation, scene)) {
    if (const auto outcome = fill_in_from_cluster(scene, personal_options(invocation)); !outcome) {
      fmt::print(stderr, "barostat: cannot list the cluster's nodes and pods: {}\n",
                 printable(outcome.error().message));
      return ExitCode::Unreachable;
    }
  } else if (scene.nodes.empty()) {
    if (what_if.empty()) {
      print_scene_notes(scene);
      throw InputError(
          "there is no Node to judge by; give Nodes with -f FILE, a cluster with --kubeconfig "
          "FILE or KUBECONFIG, or a taint with --taint");
    }
    suppose_bare_nodes(scene, invocation.values("node"));
  }
  if (question.pods.empty()) {
    question.pods = explain::choose_workloads(scene, invocation.values("pod")).or_throw();
  }
  question.nodes = explain::choose_nodes(scene, invocation.values("node")).or_throw();
  explain::suppose(scene, what_if, question.nodes);

  print_scene_notes(scene);
  const auto report =
      invocation.wants_json() ? explain::write_json_report : explain::write_text_report;
  report(scene, question, [](const std::string& text) { fmt::print("{}", text); });
  return ExitCode::Fine;
}

}  // namespace

Command explain_command() {
  return {
      .name = "explain",
      .summary = "Say what taints do to pods, and where else they could run",
      .examples =
          "barostat explain --node edge-1 --pressure memory\n"
          "barostat explain -f nodes.yaml -f app.yaml --taint gpu=true:NoSchedule\n"
          "kubectl get daemonsets -A -o yaml | barostat explain -f - --cordon",
      .flags = {{"filename", 'f', "FILE",
                 "Nodes, Pods or workloads, as YAML or JSON; a folder, or - for standard input",
                 true},
                {"kubeconfig", 0, "FILE",
                 "The cluster to read; without Nodes in files, KUBECONFIG or ~/.kube/config"},
                context_flag(),
                {"node", 0, "NAME", "Answer for this node, and suppose changes on it alone", true},
                {"pod", 0, "[NAMESPACE/]NAME", "Answer for this pod or workload", true},
                {"taint", 0, "SPEC",
                 "Suppose a taint, KEY[=VALUE]:EFFECT, or its removal, KEY[:EFFECT]-", true},
                {"cordon", 0, "", "Suppose a cordon"},
                {"pressure", 0, "KIND", "Suppose the taint for memory, disk, pid or network",
                 true}},
      .takes_settings = false,
      .run = run_explain};
}

}  // namespace barostat::cli
