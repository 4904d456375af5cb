#include <fmt/core.h>
#include <gtest/gtest.h>

#include "agent/base/text.h"
#include "tests/support/process.h"
#include "tests/support/recording_text.h"
#include "tests/support/wait.h"

namespace barostat::testing {
namespace {

// web leaks for six hours, and then a step of the cache takes the node under its threshold.
RecordingText night_of_a_leak() {
  RecordingText night;
  night.add(FakePod{"web", Qos::Burstable});
  night.add(FakePod{"cache"});
  night.text += R"({"service": {"name": "cron.service", "untouchable": false}})"
                "\n";
  for (int minute = 0; minute <= 360; ++minute) {
    night.read(minute * 60, 860 - minute,
               {{"uid-web", 100 + minute}, {"uid-cache", 900}, {"cron.service", 5}});
  }
  for (int second = 1; second <= 6; ++second) {
    night.read(21600 + second, 380, {{"uid-web", 460}, {"uid-cache", 1020}, {"cron.service", 5}});
  }
  return night;
}

std::vector<Json> answers_to(const std::string& recording, const Arguments& flags = {}) {
  const Outcome outcome = run_barostat(Arguments{"replay", "-", "-o", "json"} + flags, recording);
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  std::vector<Json> answers;
  for (const std::string_view line : split(trim(outcome.out), '\n')) {
    answers.push_back(parse_json(line, "an answer").or_throw());
  }
  return answers;
}

std::string actions_in(const std::string& recording, const Arguments& flags = {}) {
  std::vector<std::string> actions;
  for (const Json& answer : answers_to(recording, flags)) {
    for (const Json& action : answer["actions"].items()) {
      actions.push_back(action["method"].text() + " " + action["target"].text());
    }
  }
  return join(actions, ", ");
}

TEST(Replay, AnswersEachReadingAndEndsTheLeakThatItNamed) {
  const std::vector<Json> answers = answers_to(night_of_a_leak().text);
  ASSERT_EQ(answers.size(), 367U);
  EXPECT_EQ(answers.front(), parse_json(R"({"time": 1767225600, "pressure": false, "cause": null,
      "leaking": [], "actions": [], "nextSeconds": 0.204921})",
                                        "")
                                 .or_throw());
  EXPECT_EQ(answers[360]["leaking"], Json::array({"uid-web"}));
  EXPECT_EQ(answers[361]["pressure"], Json(true));
  EXPECT_EQ(answers[364]["cause"].text(), "uid-web");
  EXPECT_EQ(answers[364]["actions"].items().at(0)["graceSeconds"], Json(30));
  EXPECT_EQ(actions_in(night_of_a_leak().text), "evict uid-web");
}

TEST(Replay, TellsAShortStory) {
  const TempDir folder;
  const Outcome story = run_barostat({"replay", folder.write("night", night_of_a_leak().text)});
  std::size_t at = 0;
  for (const char* part :
       {"pod default/web grows 60Mi an hour", "2026-01-01T06:00:01Z", "MemoryPressure is raised",
        "would evict pod default/web", "367 readings over 6h"}) {
    at = story.out.find(part, at);
    ASSERT_NE(at, std::string::npos) << part << " in\n" << story.out;
  }
  EXPECT_LE(split(story.out, '\n').size(), 12U);
}

TEST(Replay, TakesTheSettingsThatBearOnADecision) {
  const std::string night = night_of_a_leak().text;
  const TempDir folder;
  EXPECT_EQ(actions_in(night, {"--eviction-hard", "memory.available<300Mi"}), "");
  EXPECT_EQ(actions_in(night, {"--protect-namespaces", "def*"}), "");
  EXPECT_EQ(actions_in(night, {"--eviction-order", "kubelet"}), "evict uid-cache");
  EXPECT_EQ(actions_in(night, {"--config", folder.write("a.conf", "eviction-order = kubelet")}),
            "evict uid-cache");
  EXPECT_EQ(actions_in(night, {"--mode", "observe"}), "");
  EXPECT_EQ(run_barostat({"replay", "-", "--eviction-hard", "memory<1"}, night).status, 2);
}

TEST(Replay, ARefusedLeakIsAskedAgainAndKilledAtTheFloor) {
  RecordingText night = night_of_a_leak();
  night.text += R"({"refused": "uid-web"})"
                "\n";
  night.read(21610, 380, {});
  EXPECT_EQ(actions_in(night.text), "evict uid-web");
  night.read(21620, 380, {});
  night.text += R"({"refused": "uid-web"})"
                "\n";
  night.read(21625, 190, {{"uid-web", 650}, {"uid-cache", 1020}});
  EXPECT_EQ(actions_in(night.text), "evict uid-web, evict uid-web, kill uid-web");
}

TEST(Replay, EachAnswerComesBeforeTheNextLineIsRead) {
  const TempDir folder;
  RecordingText first;
  first.read(0, 900, {});
  // The writer keeps the pipe open until the answer is there.
  Process pipeline(
      {"sh", "-c",
       R"({ cat "$1"; until [ -s "$2" ]; do sleep 0.1; done; } | "$0" replay - -o json >"$2")",
       built_path("barostat"), folder.write("in", first.text), folder.path("out")});
  ASSERT_TRUE(eventually([&] { return !folder.read("out").empty(); }));
  EXPECT_EQ(pipeline.wait(), 0);
}

TEST(Replay, ReadsAFileAsPeopleSaveItAndPassesOverWhatItDoesNotKnow) {
  std::string saved = "\xEF\xBB\xBF";
  const RecordingText night = night_of_a_leak();
  for (const std::string_view line : split(trim(night.text), '\n')) {
    saved +=
        std::string(line.substr(0, line.size() - 1)) + ", \"note\": 1}\r\n\r\n{\"later\": []}\r\n";
  }
  EXPECT_EQ(actions_in(saved.substr(0, saved.size() - 2)), "evict uid-web");
}

TEST(Replay, ABadLineIsNamedByItsNumber) {
  RecordingText start;
  start.read(10, 900, {});
  std::string many;
  for (int id = 0; id <= 20'000; ++id) many += fmt::format("{}\"p{}\": 1", id ? "," : "", id);
  const std::string reading = R"({"time": 1767225700, "resource": "memory", "available": )";
  for (const auto& [line, cause] : std::vector<std::pair<std::string, std::string>>{
           {"{\"time\": ", "not valid JSON"},
           {"[]", "not a JSON object"},
           {R"({"time": 5, "resource": "memory", "available": 1})", "before that of the last"},
           {R"({"time": "noon", "resource": "memory", "available": 1})", "time must be"},
           {R"({"time": 1767225700, "resource": "cpu", "available": 1})", "\"cpu\" is none of"},
           {R"({"time": 1767225700, "resource": "pids", "available": 1})", "no capacity for pids"},
           {R"({"time": 1767225700, "resource": "memory"})", "\"available\" must be"},
           {reading + "-1}", "\"available\" must be"},
           {reading + "1e30}", "\"available\" must be"},
           {reading + R"(1, "usage": {"a\u001b": "1Gi"}})", "must be a number"},
           {reading + R"(1, "usage": []})", "usage must be an object"},
           {fmt::format(R"({}1, "usage": {{{}}}}})", reading, many), "limit of 20000"},
           {R"({"pod": {"metadata": {"name": "a"}, "spec": {}}})", "metadata.uid"},
           {R"({"service": {}})", "a service's name"},
           {R"({"recording": 1})", "a second recording"},
           {std::string(5 << 20, ' '), "longer than the limit of 4Mi"}}) {
    const Outcome outcome =
        run_barostat({"replay", "-", "-o", "json"}, start.text + line + "\n" + start.text);
    EXPECT_EQ(outcome.status, 2) << cause;
    EXPECT_TRUE(outcome.err.starts_with("barostat: standard input:3: ")) << outcome.err;
    EXPECT_NE(outcome.err.find(cause), std::string::npos) << outcome.err;
    EXPECT_EQ(outcome.err.find('\x1b'), std::string::npos);
    EXPECT_EQ(split(trim(outcome.out), '\n').size(), 1U) << cause;
  }
}

TEST(Replay, SaysWhyThereIsNothingToReplay) {
  for (const auto& [arguments, input, cause] :
       std::vector<std::tuple<Arguments, std::string, std::string>>{
           {{"-"}, "", "it is empty"},
           {{"-"}, "{}", ":1: this is not a recording"},
           {{"-"}, R"({"recording": 2})", "of format \"2\""},
           {{"-"}, std::string("\xFF\xFE{\0", 4), "a recording is UTF-8"},
           {{"/no/such/file"}, "", "No such file"},
           {{"/"}, "", "Is a directory"},
           {{}, "", "give either"},
           {{"-", "--incident", "1"}, "", "give either"}}) {
    const Outcome outcome = run_barostat(Arguments{"replay"} + arguments, input);
    EXPECT_EQ(outcome.status, 2) << cause;
    EXPECT_NE(outcome.err.find(cause), std::string::npos) << outcome.err;
  }
}

}  // namespace
}  // namespace barostat::testing
