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

Json pod_summary_json(const Workload& pod, const Outlook& outlook) {
  return Json::object({{"pod", pod.id()},
                       {"kind", pod.kind},
                       {"nodeName", pod.node_name.empty() ? Json() : Json(pod.node_name)},
                       {"couldRunOn", array_of_texts(outlook.open_nodes)},
                       {"nowhereToGo", outlook.open_nodes.empty()},
                       {"caveats", array_of_texts(pod.caveats)}});
}

Json taint_story_json(const std::string& node, const Taint& taint) {
  const auto story = story_of(taint.key);
  return Json::object({{"node", node},
                       {"taint", format_taint(taint)},
                       {"setBy", story ? Json(story->set_by) : Json()},
                       {"why", story ? Json(story->why) : Json()},
                       {"cleared", story ? Json(story->cleared) : Json()}});
}

void add_array_line(std::string& lines, bool first, const Json& item) {
  lines += (first ? "\n    " : ",\n    ") + to_json_text(item);
}

}  // namespace

void write_json_report(const Scene& scene, const Question& question, const TextSink& write) {
  write("{\n  \"results\": [");
  std::string pods;
  bool first = true;
  for (const Workload& pod : question.pods) {
    const Outlook outlook = judge(pod, scene);
    std::string results;
    for (const std::string& node : question.nodes) {
      add_array_line(results, std::exchange(first, false), result_json(pod, node, outlook));
    }
    write(results);
    add_array_line(pods, pods.empty(), pod_summary_json(pod, outlook));
  }
  std::string taints;
  for (const std::string& node : question.nodes) {
    for (const Taint& taint : effective_taints(scene.nodes.at(node))) {
      add_array_line(taints, taints.empty(), taint_story_json(node, taint));
    }
  }
  write("\n  ],\n  \"pods\": [" + pods + "\n  ],\n  \"taints\": [" + taints +
        "\n  ],\n  \"notJudged\": " + to_json_text(array_of_texts(kNotJudged)) +
        ",\n  \"notes\": " + to_json_text(array_of_texts(scene.notes)) + "\n}\n");
}

}  // namespace barostat::explain
