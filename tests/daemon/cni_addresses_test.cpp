#include <gtest/gtest.h>

#include "tests/support/doctor_report.h"
#include "tests/support/running_daemon.h"
#include "tests/support/wait.h"

namespace barostat::testing {
namespace {

class PodAddresses : public ::testing::Test {
 protected:
  FakeHost host;
  TempDir folder;
  Arguments local{"--client", "local", "--local-dir", folder.path()};
};

TEST_F(PodAddresses, AFullRangeShowsAndRaisesNothing) {
  const RunningDaemon daemon(host, local);
  const auto cni_entry = [&] { return daemon.status()["signals"].items().back(); };
  ASSERT_TRUE(eventually([&] { return cni_entry()["state"].text() == "ok"; }));
  EXPECT_TRUE(cni_entry()["addresses"].is_null());
  EXPECT_EQ(daemon.scrape().find("barostat_cni_addresses"), std::string::npos);

  host.lease_addresses(10);
  ASSERT_TRUE(eventually([&] { return daemon.metric("barostat_cni_addresses_used") == 10; }));
  EXPECT_EQ(daemon.metric("barostat_cni_addresses_capacity"), 10);
  EXPECT_EQ(cni_entry()["addresses"],
            Json::object({{"used", 10},
                          {"capacity", 10},
                          {"subnets", "10.1.0.0/24"},
                          {"source", host.path("var/lib/cni/networks/test")}}));
  // Longer than a fault of the CNI must last.
  EXPECT_TRUE(holds_for(
      [&] {
        return daemon.status()["conditions"]["NetworkUnavailable"]["status"].text() == "False";
      },
      4s));
  const Outcome check = run_barostat({"check", "--host-root", host.path()});
  EXPECT_NE(check.out.find("(10 of 10 addresses used)"), std::string::npos) << check.out;
}

TEST_F(PodAddresses, DoctorSpeaksUpAtNineTenths) {
  EXPECT_TRUE(DoctorReport(host, local).says("info cni-addresses: not counted"));
  for (const auto& [leases, finding] : {std::pair{8, "ok cni-addresses: 8 of 10 used"},
                                        {9, "info cni-addresses: 9 of 10 used"},
                                        {10, "problem cni-addresses: 10 of 10 used"}}) {
    host.lease_addresses(leases);
    const DoctorReport report(host, local);
    EXPECT_TRUE(report.says(finding)) << report.text;
    EXPECT_EQ(report.says("var/lib/cni/networks/test"), leases >= 9) << report.text;
  }
}

}  // namespace
}  // namespace barostat::testing
