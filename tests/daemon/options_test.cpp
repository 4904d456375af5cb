#include <gtest/gtest.h>

#include "agent/base/documents.h"
#include "agent/base/version.h"
#include "tests/support/fake_host.h"
#include "tests/support/running_daemon.h"

namespace barostat::testing {
namespace {

bool output_has(const std::string& output, const std::string& part) {
  return output.find(part) != std::string::npos;
}

TEST(Options, EveryCommandHasHelpWithExamples) {
  const Outcome program = run_barostat({"--help"});
  EXPECT_EQ(program.status, 0);
  for (const std::string name : {"run", "check", "status", "rank", "replay", "explain", "setup",
                                 "doctor", "clear", "top", "incidents", "nodes"}) {
    EXPECT_TRUE(output_has(program.out, "\n  " + name + " ")) << name;
    const Outcome help = run_barostat({name, "--help"});
    EXPECT_EQ(help.status, 0) << name;
    EXPECT_TRUE(output_has(help.out, "Examples:\n  ")) << name;
    EXPECT_EQ(run_barostat({"help", name}).out, help.out);
  }
  EXPECT_EQ(run_barostat({"--version"}).out, "barostat " + std::string(version()) + "\n");
}

TEST(Options, HelpListsOnlyTheSettingsThatAffectTheCommand) {
  const std::vector<Arguments> cases{{"check", "--eviction-hard", "--kubeconfig"},
                                     {"status", "--runtime-dir", "--eviction-hard"},
                                     {"rank", "--eviction-order", "--cni-probe"},
                                     {"doctor", "--mode", "--eviction-max-pod-grace-period"},
                                     {"clear", "--kubeconfig", "--mode"}};
  for (const Arguments& words : cases) {
    const std::string help = run_barostat({words[0], "--help"}).out;
    EXPECT_TRUE(output_has(help, "\n  " + words[1] + " ")) << words[0];
    EXPECT_FALSE(output_has(help, "\n  " + words[2] + " ")) << words[0];
  }
}

TEST(Options, ASettingWithNoEffectIsAcceptedWithANote) {
  const FakeHost host;
  const Outcome outcome = run_barostat({"clear", "--host-root", host.path(), "--mode", "taint"});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_TRUE(output_has(outcome.err, "--mode has no effect on `barostat clear`")) << outcome.err;
  EXPECT_FALSE(output_has(outcome.err, "--host-root")) << outcome.err;
}

TEST(Options, StatusRefusesTheNameOfAnotherNode) {
  const FakeHost host;
  const RunningDaemon daemon(
      host, {"--client", "local", "--local-dir", host.path("local"), "--node-name", "edge-1"});
  const Arguments status{"status", "--runtime-dir", daemon.runtime_dir(), "--node-name"};
  EXPECT_TRUE(output_has(run_barostat(status + Arguments{"edge-1"}).out, "edge-1"));
  const Outcome other = run_barostat(status + Arguments{"edge-7"});
  EXPECT_EQ(other.status, 2);
  EXPECT_EQ(other.out, "");
  EXPECT_TRUE(output_has(other.err, "guards \"edge-1\"")) << other.err;
}

TEST(Options, BadUsageExitsTwoWithTheRemedy) {
  const std::vector<std::pair<Arguments, std::string>> cases{
      {{}, "Usage:"},
      {{"chekc"}, "did you mean check?"},
      {{"check", "--eviction-hrad=x"}, "did you mean --eviction-hard?"},
      {{"check", "--eviction-h", "memory.available<1"}, "unknown flag \"--eviction-h\""},
      {{"check", "-z"}, "unknown flag \"-z\""},
      {{"check", "--mode"}, "--mode"},
      {{"check", "--node-name", "--mode=taint"}, "--node-name"},
      {{"check", "now"}, "unexpected argument \"now\""},
      {{"check", "-o", "xml"}, "table or json"},
      {{"check", "--config", "a", "--config", "b"}, "twice"},
      {{"check", "--host-root="}, "--host-root: the value is empty"},
      {{"run", "--validate", "--eviction-hard", "memory.available<100MB"}, "write 100M or 100Mi"}};
  for (const auto& [arguments, part] : cases) {
    const Outcome outcome = run_barostat(arguments);
    EXPECT_EQ(outcome.status, 2) << part;
    EXPECT_EQ(outcome.out, "");
    EXPECT_TRUE(output_has(outcome.err, part)) << outcome.err;
  }
}

TEST(Options, ABooleanWorksBareJoinedAndApart) {
  const FakeHost host;
  host.set_cni_plugin_present(false);
  const auto network_raised = [&](const Arguments& flags) {
    const Outcome outcome = run_barostat(Arguments{"-o", "json", "check"} + flags +
                                         Arguments{"--host-root", host.path()});
    const Json report = parse_json(outcome.out, outcome.err).or_throw();
    return report["conditions"]["NetworkUnavailable"]["status"].text() == "True";
  };
  EXPECT_FALSE(network_raised({"--cni-probe=false"}));
  EXPECT_FALSE(network_raised({"--cni-probe", "false"}));
  host.write("etc/barostat/barostat.conf", "cni-probe = false\n");
  EXPECT_FALSE(network_raised({}));
  EXPECT_TRUE(network_raised({"--cni-probe"}));
}

TEST(Options, ReportsAFailedWrite) {
  const Outcome outcome =
      run_program({"sh", "-c", "\"$0\" --help >/dev/full", built_path("barostat")});
  EXPECT_EQ(outcome.status, 2);
  EXPECT_TRUE(output_has(outcome.err, "cannot write to standard output: No space")) << outcome.err;
}

}  // namespace
}  // namespace barostat::testing
