#include <fmt/core.h>

#include <unordered_map>
#include <utility>

#include "agent/base/documents.h"
#include "agent/explain/judge.h"
#include "agent/explain/known_taints.h"
#include "agent/explain/report.h"

namespace barostat::explain {
namespace {

template <class Texts>
Json array_of_texts(const Texts& texts) {
  Json array = Json::array();
  for (const auto& text : texts) array.push_back(text);
  return array;
}

Json with_fit(Json json, const Fit& fit) {
  json.append("schedule", name_of(fit.schedule));
  json.append("evictAfterSeconds", fit.evict_after_seconds);
  json.append("reasons", array_of_texts(fit.reasons));
  return json;
}

Json result_json(const Workload& pod, const std::string& node, const Outlook& outlook) {
  Json result = with_fit(Json::object({{"pod", pod.id()}, {"kind", pod.kind}, {"node", node}}),
                         outlook.as_written.at(node));
  result.append("replacement", outlook.replacement
                                   ? with_fit(Json::object(), outlook.replacement->at(node))
                                   : Json());
  return result;
}

// The items of a JSON array of node names. A large cluster's report names nodes millions of times,
// mostly in the same list as for the pod before.
class NodeListText {
 public:
  explicit NodeListText(const Scene& scene) {
    for (const auto& [name, node] : scene.nodes) names_[&node] = to_json_text(name);
  }

  const std::string& of(const std::vector<const Node*>& nodes) {
    if (nodes == listed_) return text_;
    listed_ = nodes;
    text_.clear();
    for (const Node* node : nodes) {
      if (!text_.empty()) text_ += ',';
      text_ += names_.at(node);
    }
    return text_;
  }

 private:
  std::unordered_map<const Node*, std::string> names_;
  std::vector<const Node*> listed_;
  std::string text_;
};

std::string pod_summary_text(const Workload& pod, const std::string& open) {
  return fmt::format(
      R"({{"pod":{},"kind":{},"nodeName":{},"couldRunOn":[{}],"nowhereToGo":{},"caveats":{}}})",
      to_json_text(pod.id()), to_json_text(pod.kind),
      to_json_text(pod.node_name.empty() ? Json() : Json(pod.node_name)), open, open.empty(),
      to_json_text(array_of_texts(pod.caveats)));
}

Json taint_story_json(const std::string& node, const Taint& taint) {
  const auto story = story_of(taint.key);
  return Json::object({{"node", node},
                       {"taint", format_taint(taint)},
                       {"setBy", story ? Json(story->set_by) : Json()},
                       {"why", story ? Json(story->why) : Json()},
                       {"cleared", story ? Json(story->cleared) : Json()}});
}

std::string array_line(bool& first, const std::string& item) {
  return (std::exchange(first, false) ? "\n    " : ",\n    ") + item;
}

}  // namespace

void write_json_report(const Scene& scene, const Question& question, const TextSink& write) {
  Judge judge(scene);
  write("{\n  \"results\": [");
  bool first = true;
  for (const Workload& pod : question.pods) {
    const Outlook outlook = judge.outlook(pod, question.nodes);
    for (const std::string& node : question.nodes) {
      write(array_line(first, to_json_text(result_json(pod, node, outlook))));
    }
  }

  write("\n  ],\n  \"pods\": [");
  NodeListText node_list(scene);
  first = true;
  for (const Workload& pod : question.pods) {
    const std::string& open = node_list.of(judge.outlook(pod, {}).open_nodes);
    write(array_line(first, pod_summary_text(pod, open)));
  }

  write("\n  ],\n  \"taints\": [");
  first = true;
  for (const std::string& node : question.nodes) {
    for (const Taint& taint : effective_taints(scene.nodes.at(node))) {
      write(array_line(first, to_json_text(taint_story_json(node, taint))));
    }
  }
  write("\n  ],\n  \"notJudged\": " + to_json_text(array_of_texts(kNotJudged)) +
        ",\n  \"notes\": " + to_json_text(array_of_texts(scene.notes)) + "\n}\n");
}

}  // namespace barostat::explain
