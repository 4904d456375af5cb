#include <gtest/gtest.h>

#include "tests/support/process.h"
#include "tests/support/wait.h"

namespace barostat::testing {
namespace {

void expect_promtool_passes(const Arguments& arguments) {
  if (!on_path("promtool")) {
    skip_or_fail("promtool on PATH (`./dev tools` installs it)");
    return;
  }
  const Outcome outcome = run_program(Arguments{"promtool"} + arguments);
  EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
}

TEST(Monitoring, TheScrapeConfigAndItsRulesAreValid) {
  expect_promtool_passes(
      {"check", "config", "--lint-fatal", source_path("packaging/monitoring/scrape.yml")});
}

TEST(Monitoring, AlertsFireWhenTheyShouldAndOnlyThen) {
  expect_promtool_passes({"test", "rules", source_path("tests/daemon/monitoring_alerts.yml")});
}

}  // namespace
}  // namespace barostat::testing
