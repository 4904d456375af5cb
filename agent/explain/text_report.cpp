#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "agent/base/table.h"
#include "agent/base/text.h"
#include "agent/explain/judge.h"
#include "agent/explain/known_taints.h"
#include "agent/explain/report.h"

namespace barostat::explain {
namespace {

constexpr std::size_t kNamesInCell = 3;
constexpr std::size_t kNamesInSentence = 10;

template <class Item, class NameOf = std::identity>
std::string name_some(const std::vector<Item>& items, std::size_t most, NameOf name_of_item = {}) {
  std::vector<std::string> names(std::min(most, items.size()));
  for (std::size_t at = 0; at < names.size(); ++at)
    names[at] = std::invoke(name_of_item, items[at]);
  const std::string shown = printable(join(names, ", "));
  return items.size() <= most ? shown : fmt::format("{} and {} more", shown, items.size() - most);
}

std::string_view meaning_of_effect(Effect effect) {
  if (effect == Effect::NoSchedule) return "keeps new pods out; running pods stay";
  if (effect == Effect::NoExecute) return "keeps new pods out, and evicts running pods";
  return "sends new pods elsewhere if there is room";
}

std::string describe_taints(const Scene& scene, const Question& question) {
  std::map<std::string, std::pair<Taint, std::vector<std::string>>> by_name;
  for (const std::string& node : question.nodes) {
    for (const Taint& taint : effective_taints(scene.nodes.at(node))) {
      auto& [example, nodes] = by_name[format_taint(taint)];
      example = taint;
      nodes.push_back(node);
    }
  }
  if (by_name.empty())
    return "No taints on " + name_some(question.nodes, kNamesInSentence) + ".\n\n";
  std::string text;
  for (const auto& [name, entry] : by_name) {
    const auto& [taint, nodes] = entry;
    text += fmt::format("Taint {} on {}\n  Effect:  {}\n", name, name_some(nodes, kNamesInSentence),
                        meaning_of_effect(taint.effect));
    if (const auto story = story_of(taint.key)) {
      text += fmt::format("  Set by:  {}\n  Why:     {}\n  Cleared: {}\n", story->set_by,
                          story->why, story->cleared);
    }
    text += "\n";
  }
  return text;
}

std::string when_evicted(const Fit& fit) {
  if (!fit.evict_after_seconds) return "never";
  if (*fit.evict_after_seconds == 0) return "at once";
  return fmt::format("after {} s", *fit.evict_after_seconds);
}

// Nodes with the same answer share a row.
std::string fit_table(const Outlook& outlook, const Question& question) {
  const auto& fits = outlook.replacement ? *outlook.replacement : outlook.as_written;
  std::vector<std::pair<const Fit*, std::vector<std::string>>> groups;
  for (const auto& entry : fits) {
    const std::string& node = entry.first;
    const Fit& fit = entry.second;
    // For a pod with nowhere to go, the other nodes' reasons are the answer.
    if (!outlook.open_nodes.empty() &&
        !std::binary_search(question.nodes.begin(), question.nodes.end(), node)) {
      continue;
    }
    auto group = std::find_if(groups.begin(), groups.end(),
                              [&](const auto& other) { return *other.first == fit; });
    if (group == groups.end()) group = groups.insert(group, {&fit, {}});
    group->second.push_back(node);
  }
  std::vector<TableRow> rows{
      {"  NODE", outlook.replacement ? "REPLACEMENT" : "SCHEDULE", "EVICTED", "WHY"}};
  for (const auto& [fit, nodes] : groups) {
    TableRow row{"  " + name_some(nodes, kNamesInCell), std::string(name_of(fit->schedule)),
                 outlook.replacement && fit->schedule == Schedule::No ? "-" : when_evicted(*fit),
                 ""};
    for (const std::string& reason : fit->reasons) {
      row.back() = reason;
      rows.push_back(std::exchange(row, TableRow(row.size())));
    }
  }
  return format_table(rows);
}

std::string describe_stay(const Workload& pod, const Outlook& outlook) {
  const auto found = outlook.as_written.find(pod.node_name);
  if (found == outlook.as_written.end()) return ", which is not among the nodes\n";
  const Fit& fit = found->second;
  std::string text = ": stays\n";
  if (fit.schedule == Schedule::No) text = ": refused by the kubelet\n";
  if (fit.evict_after_seconds && (fit.schedule != Schedule::No || *fit.evict_after_seconds == 0)) {
    text = ": evicted " + when_evicted(fit) + "\n";
  }
  if (fit.schedule == Schedule::Yes && !fit.evict_after_seconds) return text;
  for (const std::string& reason : fit.reasons) text += "    " + printable(reason) + "\n";
  return text;
}

std::string describe_way_out(const Workload& pod, const std::vector<const Node*>& open_nodes) {
  if (open_nodes.empty()) return "has nowhere to go";
  if (open_nodes.size() == 1 && open_nodes.front()->name == pod.node_name)
    return "could run only on the same node";
  return "could run on " + name_some(open_nodes, kNamesInSentence, &Node::name);
}

std::string describe_pod(const Workload& pod, const Outlook& outlook, const Question& question) {
  std::string text = pod.kind + " " + printable(pod.id());
  text += pod.is_placed() ? " on " + printable(pod.node_name) + describe_stay(pod, outlook) : "\n";
  if (pod.is_placed() && !outlook.replacement) {
    return text + "  It is a static pod, which runs on this node only.\n\n";
  }
  text += fit_table(outlook, question);
  text += fmt::format("  {} {}.\n", outlook.replacement ? "A replacement" : "It",
                      describe_way_out(pod, outlook.open_nodes));
  if (pod.is_placed() && pod.owner_kind.empty()) {
    text += "  It has no controller, so nothing will replace it.\n";
  }
  for (const std::string& caveat : pod.caveats) text += "  " + caveat + "\n";
  return text + "\n";
}

}  // namespace

void write_text_report(const Scene& scene, const Question& question, const TextSink& write) {
  write(describe_taints(scene, question));
  if (question.pods.empty()) {
    write("There are no pods to judge.\n");
    return;
  }
  std::vector<std::string> evicted;
  std::vector<std::string> stranded;
  // The pods of other nodes are most of a cluster, and matter least, so they come last.
  std::vector<std::reference_wrapper<const Workload>> pods(question.pods.begin(),
                                                           question.pods.end());
  std::stable_partition(pods.begin(), pods.end(), [&](const Workload& pod) {
    return !pod.is_placed() ||
           std::binary_search(question.nodes.begin(), question.nodes.end(), pod.node_name);
  });
  Judge judge(scene);
  for (const Workload& pod : pods) {
    const Outlook outlook = judge.outlook(pod, question.nodes);
    write(describe_pod(pod, outlook, question));
    const auto home = outlook.as_written.find(pod.node_name);
    if (pod.is_placed() && home != outlook.as_written.end() && home->second.evict_after_seconds) {
      evicted.push_back(pod.id());
    }
    if (outlook.open_nodes.empty()) stranded.push_back(pod.id());
  }
  if (!evicted.empty()) write("Evicted: " + name_some(evicted, kNamesInSentence) + ".\n");
  if (!stranded.empty()) write("Nowhere to go: " + name_some(stranded, kNamesInSentence) + ".\n");
  write("Not judged: " + join({kNotJudged.begin(), kNotJudged.end()}, ", ") + ".\n");
}

}  // namespace barostat::explain
