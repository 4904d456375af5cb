#include "agent/model/marks.h"

#include <gtest/gtest.h>

#include "agent/base/documents.h"
#include "agent/policy/eviction/ranking.h"

namespace barostat {
namespace {

Json metadata_of(const std::string& yaml) { return parse_documents(yaml, "test").or_throw().at(0); }

TEST(Marks, ProtectionIsUnderstoodOrWarnedOf) {
  const std::vector<std::tuple<std::string, bool, std::string>> cases{
      {"annotations: {barostat/protect: 'yes'}", true, ""},
      {"annotations: {barostat/protect: ' True '}", true, ""},
      {"annotations: {Barostat/Protect: true}", true, ""},
      {"labels: {barostat/protect: '1'}", true, ""},
      {"annotations: {barostat/protect: 'Off'}", false, ""},
      {"labels: {app: barostat, example.org/protect: 'true'}", false, ""},
      {"annotations: {barostat/protect: ture}", true, "barostat/protect=\"ture\""},
      {"annotations: {barostat/protected: 'true'}", false, "\"barostat/protected\" has no effect"},
      {"labels: {barostat.io/protect: 'true'}", false, "\"barostat.io/protect\" has no effect"}};
  for (const auto& [yaml, protects, slip] : cases) {
    const ProtectMark mark = read_protect_mark(metadata_of(yaml));
    EXPECT_EQ(mark.protects, protects) << yaml;
    EXPECT_EQ(mark.slip.empty(), slip.empty()) << yaml;
    EXPECT_NE(mark.slip.find(slip), std::string::npos) << mark.slip;
  }
}

TEST(Marks, TheLowestModeCountsAndAnUnknownOneIsObserve) {
  const std::vector<std::tuple<std::string, std::optional<Mode>, bool>> cases{
      {"annotations: {barostat/summary: x, barostat/recheck: y}", std::nullopt, false},
      {"annotations: {barostat/mode: evict}", Mode::Evict, false},
      {"annotations: {barostat/mode: Observe}", Mode::Observe, false},
      {"labels: {barostat/mode: taint}", Mode::Taint, false},
      {"{annotations: {barostat/mode: taint}, labels: {barostat/mode: evict}}", Mode::Taint, false},
      {"annotations: {barostat/mode: off}", Mode::Observe, true},
      {"annotations: {barostat/mode: ''}", Mode::Observe, true},
      {"annotations: {barostat/mod: observe}", std::nullopt, true}};
  for (const auto& [yaml, mode, warns] : cases) {
    const ModeMark mark = read_mode_mark(metadata_of(yaml));
    EXPECT_EQ(mark.mode, mode) << yaml;
    EXPECT_EQ(mark.slip.empty(), !warns) << yaml;
  }
}

TEST(Marks, OnlyAPodThatTheKubeletRunsFromAFileIsStatic) {
  const auto mirror = [](const std::string& name, const std::string& of) {
    return Pod{.ref = {"default", name, name}, .host_uid = of, .is_static = true};
  };
  std::vector<Pod> pods{mirror("true-mirror", "hash"),
                        mirror("its-twin", "hash"),
                        mirror("runs-itself", "made-up"),
                        mirror("claims-another", "web"),
                        {.ref = {"default", "web", "web"}, .host_uid = "web"}};
  pods.front().started_at = WallTime();
  policy::Usage usage;
  for (const char* uid : {"hash", "runs-itself", "web"})
    usage[{policy::Kind::Pod, uid}] = policy::Use{Amount(1)};
  for (const policy::RankedPod& one : policy::rank_pods(pods, usage, Resource::Memory, {})) {
    const std::string& name = one.pod->ref.name;
    EXPECT_EQ(one.protection == policy::Protection::Static, name == "true-mirror") << name;
    EXPECT_EQ(one.pod->host_uid, name == "true-mirror" ? "hash" : name);
  }
}

}  // namespace
}  // namespace barostat
