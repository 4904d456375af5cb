#include <gtest/gtest.h>

#include "agent/base/documents.h"
#include "agent/base/version.h"
#include "tests/support/fake_host.h"
#include "tests/support/process.h"

namespace barostat::testing {
namespace {

bool output_has(const std::string& output, const std::string& part) {
  return output.find(part) != std::string::npos;
}

TEST(Options, EveryCommandHasHelpWithExamples) {
  const Outcome program = run_barostat({"--help"});
  EXPECT_EQ(program.status, 0);
  for (const std::string name :
       {"run", "check", "status", "rank", "explain", "setup", "doctor", "clear"}) {
    EXPECT_TRUE(output_has(program.out, "\n  " + name + " ")) << name;
    const Outcome help = run_barostat({name, "--help"});
    EXPECT_EQ(help.status, 0) << name;
    EXPECT_TRUE(output_has(help.out, "Examples:\n  ")) << name;
    EXPECT_EQ(run_barostat({"help", name}).out, help.out);
  }
  EXPECT_EQ(run_barostat({"--version"}).out, "barostat " + std::string(version()) + "\n");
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
