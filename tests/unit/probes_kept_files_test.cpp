#include <gtest/gtest.h>

#include "probes/kernel_file.h"
#include "tests/support/temp_dir.h"

namespace barostat::probes {
namespace {

std::size_t descriptors_open() { return list_folder("/proc/self/fd").or_throw().size(); }

TEST(KeptFilesTest, TheKernelsStayOpenWhileTheyAreAskedForUpToALimit) {
  KeptFiles kept;
  const std::size_t before = descriptors_open();
  const auto round = [&](std::size_t files) {
    for (std::size_t at = 0; at < files; ++at) {
      KernelFile file("/proc/" + std::string(at, '/') + "loadavg", Bytes(128));
      EXPECT_TRUE(file.read_once(&kept));
    }
    kept.end_round();
    return descriptors_open() - before;
  };
  EXPECT_EQ(round(3), 3);
  EXPECT_EQ(round(1000), 192);
  EXPECT_EQ(round(1), 1);
}

TEST(KeptFilesTest, AnyOtherFileMayBeReplaced) {
  const testing::TempDir folder;
  KeptFiles kept;
  for (const std::string text : {"1", "2"}) {
    replace_file(folder.path("count"), text).or_throw();
    KernelFile file(folder.path("count"), Bytes(8));
    EXPECT_EQ(file.read_once(&kept).or_throw(), text);
    kept.end_round();
  }
}

}  // namespace
}  // namespace barostat::probes
