#include <gtest/gtest.h>

#include "tests/support/process.h"

namespace barostat::testing {
namespace {

Outcome check_layers_with(const std::string& file, const std::string& include) {
  const TempDir tree;
  tree.write("probes/pids.cpp", "#include \"agent/base/text.h\"\n#include <vector>\n");
  tree.write(file, "#include " + include + "\n");
  return run_program(
      {"env", "-C", tree.path(), source_path(".ci/check-layers"), built_path("layers.txt")});
}

TEST(Layers, AnIncludeAgainstTheArrowsFailsTheLint) {
  EXPECT_EQ(check_layers_with("agent/policy/a.h", "\"agent/base/text.h\"").status, 0);
  for (const auto& [file, include] : std::vector<std::pair<std::string, std::string>>{
           {"agent/policy/a.h", "\"probes/pids.h\""},
           {"agent/policy/eviction/a.cpp", "<agent/client/rest.h>"},
           {"agent/sampling/a.h", "\"agent/base/../daemon/worker.h\""},
           {"agent/cli/a.cpp", "\"tests/support/wait.h\""},
           {"probes/a.cpp", "\"agent/killing/targets.h\""}}) {
    const Outcome outcome = check_layers_with(file, include);
    EXPECT_EQ(outcome.status, 1) << file;
    EXPECT_TRUE(outcome.err.starts_with(file + ":1:")) << outcome.err;
  }
  EXPECT_EQ(check_layers_with("agent/attic/a.h", "<vector>").status, 1);
}

}  // namespace
}  // namespace barostat::testing
