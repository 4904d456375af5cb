#include <fmt/core.h>
#include <gtest/gtest.h>

#include <random>

#include "agent/base/line_splitter.h"
#include "agent/client/kubernetes/kubernetes_client.h"
#include "agent/client/kubernetes/retry_delay.h"
#include "tests/support/client_view.h"
#include "tests/support/credential_files.h"
#include "tests/support/scripted_api.h"
#include "tests/support/temp_dir.h"
#include "tests/support/wait.h"

namespace barostat::client {
namespace {

using namespace barostat::testing;

TEST(LineSplitterTest, GivesTheSameLinesWhereverTheStreamIsCut) {
  std::mt19937 random(7);
  for (int round = 0; round < 500; ++round) {
    std::vector<std::string> lines(random() % 6);
    std::string stream;
    for (std::string& line : lines) {
      line.resize(random() % 13);
      for (char& byte : line) byte = std::string_view("a{\r\0\xC3", 5)[random() % 5];
      stream += line + "\n";
    }
    stream += "tail";
    LineSplitter splitter(12);
    std::vector<std::string> got;
    for (std::size_t at = 0, step = 0; at < stream.size(); at += step) {
      step = random() % (1 + round % 40 + 1);
      ASSERT_TRUE(splitter.feed(stream.substr(at, step),
                                [&](std::string_view line) { got.emplace_back(line); }));
    }
    ASSERT_EQ(got, lines);
    ASSERT_EQ(splitter.unfinished(), "tail");
  }
}

TEST(LineSplitterTest, GivesUpAtALinePastTheLimit) {
  LineSplitter splitter(4);
  std::string got;
  const auto keep = [&](std::string_view line) { got += line; };
  EXPECT_TRUE(splitter.feed("1234\nabc", keep));
  EXPECT_FALSE(splitter.feed("de\nf\n", keep));
  EXPECT_FALSE(splitter.feed("g\n", keep));
  EXPECT_EQ(got, "1234");
}

TEST(RetryDelayTest, DoublesUpToItsCapAndHonoursRetryAfter) {
  const auto range = [](const ApiError& error, int failures) {
    return std::pair(retry_delay(error, failures, 500ms, 0),
                     retry_delay(error, failures, 500ms, 1));
  };
  using Range = std::pair<Duration, Duration>;
  EXPECT_EQ(range({Failure::ServerError}, 1), Range(250ms, 500ms));
  EXPECT_EQ(range({Failure::ServerError}, 3), Range(1s, 2s));
  EXPECT_EQ(range({Failure::ServerError}, 1'000'000), Range(15s, 30s));
  EXPECT_EQ(range({Failure::Unreachable}, 99), Range(5s, 10s));
  EXPECT_EQ(range({Failure::NoCredential}, 99), Range(1s, 2s));
  EXPECT_EQ(range({Failure::Throttled, "", 7s}, 1), Range(7s, 7250ms));
}

class ClientWatch : public ::testing::Test {
 protected:
  // The first watch of pods goes to `script`; all else is served as usual.
  void start(const std::function<void(const Peer&)>& script, Timing timing = {}) {
    api.set_fault([this, script](const SeenRequest& request, const Peer& peer) {
      if (!request.mentions("/pods") || !request.is_watch() || scripted.exchange(true))
        return false;
      script(peer);
      return true;
    });
    timing.first_retry = 2ms;
    client = make_kubernetes_client(
        {.kubeconfig_candidates = {folder.write("config", kubeconfig_text(api.server().url()))},
         .node_name = "edge"},
        timing);
    view.emplace(*client);
  }
  static std::string event(const std::string& type, const std::string& name, int version) {
    return fmt::format(
        R"({{"type": "{}", "object": {{"metadata": {{"name": "{}", "resourceVersion": "{}"}}, )"
        R"("spec": {{"containers": [{{}}]}}}}}})"
        "\n",
        type, name, version);
  }
  static auto streaming(const std::string& bytes) {
    return [bytes](const Peer& peer) {
      peer.begin_stream();
      peer.send_chunk(bytes);
      peer.stay_silent();
    };
  }
  // Waits for the watch that follows the scripted one.
  SeenRequest next_watch() const {
    std::vector<SeenRequest> watches;
    EXPECT_TRUE(eventually([&] {
      watches = api.server().requests("/pods");
      std::erase_if(watches, [](const SeenRequest& request) { return !request.is_watch(); });
      return watches.size() > 1;
    }));
    return watches.at(1);
  }
  ClientView::Seen seen() const { return view.value()(); }

  const TempDir folder;
  std::atomic<bool> scripted{false};
  ScriptedApi api;
  std::unique_ptr<ApiClient> client;
  std::optional<ClientView> view;
};

TEST_F(ClientWatch, ResumesFromABookmarkAfterEventsThatCameAByteAtATime) {
  start([](const Peer& peer) {
    peer.begin_stream();
    for (const char byte : event("ADDED", "a", 5) + event("ADDED", "b", 6) + event("ADDED", "", 7) +
                               event("DELETED", "a", 8) + event("BOOKMARK", "", 90)) {
      peer.send_chunk({&byte, 1});
    }
    peer.send_chunk("");
  });
  const SeenRequest watch = next_watch();
  EXPECT_TRUE(watch.mentions("allowWatchBookmarks=true&resourceVersion=90&")) << watch.target;
  const int seconds = std::stoi(watch.target.substr(watch.target.rfind('=') + 1));
  EXPECT_TRUE(seconds >= 300 && seconds <= 600) << watch.target;
  EXPECT_TRUE(seen().pods.size() == 1 && seen().pods.contains("b"));
  EXPECT_EQ(seen().malformed.size(), 1U);
  EXPECT_EQ(seen().pod_lists, 1);
  EXPECT_TRUE(seen().pod_failures.empty());
}

TEST_F(ClientWatch, AStreamCutMidEventResumesFromTheLastWholeOne) {
  start([](const Peer& peer) {
    peer.begin_stream();
    peer.send_chunk(event("ADDED", "a", 5) + event("ADDED", "b", 6).substr(0, 75));
    peer.hang_up();
  });
  EXPECT_TRUE(next_watch().mentions("resourceVersion=5&"));
  EXPECT_EQ(seen().pods.size(), 1U);
  EXPECT_TRUE(seen().pod_failures.empty());
}

TEST_F(ClientWatch, ASilentStreamIsReplacedOnANewConnection) {
  start(streaming(event("ADDED", "a", 5)), {.watch_silence = 300ms});
  const SeenRequest watch = next_watch();
  EXPECT_NE(watch.connection, api.server().requests("/pods").at(1).connection);
}

struct WatchFault {
  const char* name;
  int status;
  std::string body;
  std::optional<Failure> reported;
};

void PrintTo(const WatchFault& fault, std::ostream* out) { *out << fault.name; }

class ClientWatchFault : public ClientWatch, public ::testing::WithParamInterface<WatchFault> {};

INSTANTIATE_TEST_SUITE_P(
    Each, ClientWatchFault,
    ::testing::Values(WatchFault{"Http410", 410, "{}", {}},
                      WatchFault{
                          "Event410",
                          200,
                          R"({"type": "ERROR", "object": {"code": 410, "reason": "Expired"}})",
                          {}},
                      WatchFault{"Event500", 200, R"({"type": "ERROR", "object": {"code": 500}})",
                                 Failure::ServerError},
                      WatchFault{"Http403", 403, "{}", Failure::Forbidden},
                      WatchFault{"NotJson", 200, "<html>", Failure::BadReply},
                      WatchFault{"NotAnEvent", 200, R"({"items": []})", Failure::BadReply},
                      WatchFault{"PastTheLimit", 200, "", Failure::BadReply}),
    ::testing::PrintToStringParamName());

TEST_P(ClientWatchFault, IsFollowedByANewList) {
  const WatchFault& fault = GetParam();
  const std::string line =
      fault.body.empty() ? std::string(kMaxReplySize.count() + 1, ' ') : fault.body + "\n";
  if (fault.status == 200) {
    start(streaming(event("ADDED", "missed-its-deletion", 5) + line));
  } else {
    start([fault](const Peer& peer) { peer.reply(fault.status, fault.body); });
  }
  EXPECT_TRUE(next_watch().mentions("resourceVersion=1&"));
  EXPECT_EQ(seen().pod_lists, 2);
  EXPECT_TRUE(seen().pods.empty());
  ASSERT_EQ(seen().pod_failures.size(), fault.reported ? 1U : 0U);
  for (const ApiError& error : seen().pod_failures) EXPECT_EQ(error.failure, fault.reported);
}

TEST_F(ClientWatch, WatchesThatEndAtOnceAreAFailure) {
  start([](const Peer& peer) { peer.hang_up(); }, {.steady_watch = 10min});
  api.set_fault([](const SeenRequest& request, const Peer& peer) {
    if (request.is_watch()) peer.reply(200, "");
    return request.is_watch();
  });
  ASSERT_TRUE(eventually([&] { return !seen().node_failures.empty(); }));
  const int reports = seen().node_reports;
  EXPECT_TRUE(eventually([&] { return seen().node_reports > reports; }));
}

}  // namespace
}  // namespace barostat::client
