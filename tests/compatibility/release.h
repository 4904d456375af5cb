#pragma once

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <string>

#include "agent/base/clock.h"
#include "agent/base/documents.h"
#include "agent/base/files.h"
#include "agent/base/text.h"
#include "tests/support/fake_host.h"
#include "tests/support/fake_pods.h"
#include "tests/support/own_cgroups.h"
#include "tests/support/process.h"
#include "tests/support/shifted_clock.h"
#include "tests/support/wait.h"

namespace barostat::testing {

// What `record` kept of one release.
class Release {
 public:
  explicit Release(std::string version) : version_(std::move(version)) {}

  static std::vector<Release> all() {
    std::set<std::string> versions;
    for (const auto& entry :
         std::filesystem::directory_iterator(source_path("tests/compatibility"))) {
      const std::string name = entry.path().filename();
      if (entry.is_directory() && name != "inputs") versions.insert(name);
    }
    return std::vector<Release>(versions.begin(), versions.end());
  }
  // Those whose recording has that file or folder.
  static std::vector<Release> with(const std::string& name) {
    std::vector<Release> releases = all();
    std::erase_if(releases, [&](const Release& release) { return !release.has(name); });
    return releases;
  }
  static std::string test_name(const ::testing::TestParamInfo<Release>& info) {
    std::string name = "v" + info.param.version_;
    std::replace(name.begin(), name.end(), '.', '_');
    return name;
  }
  friend void PrintTo(const Release& release, std::ostream* out) { *out << release.version_; }

  [[nodiscard]] bool has(const std::string& name) const { return path_exists(path(name)); }
  [[nodiscard]] Json read_json(const std::string& name) const {
    return parse_json(read(name), name).or_throw();
  }
  [[nodiscard]] std::string read(const std::string& name) const {
    return read_file(path(name), mebibytes(1)).or_throw();
  }
  void copy(const std::string& folder, const TempDir& into) const {
    using std::filesystem::copy_options;
    std::filesystem::copy(path(folder), into.path(),
                          copy_options::recursive | copy_options::overwrite_existing);
  }

  // Runs a command in `folder`, as `record` ran the release. If the release stored anything that
  // holds for one boot, the command is also in that boot, a few minutes later. Empty if the test
  // has been skipped.
  [[nodiscard]] Arguments resumed_in(const TempDir& folder) const {
    Arguments in_folder{"env", "-C", folder.path()};
    if (!has("boot-id")) return in_folder;
    const std::int64_t ahead_seconds = parse_integer(trim(read("uptime-seconds"))).value() -
                                       monotonic_now().time_since_epoch() / 1s;
    Arguments wrapper = with_clock_ahead(std::chrono::seconds(ahead_seconds)) +
                        with_covers({path("boot-id"), "/proc/sys/kernel/random/boot_id"}) +
                        in_folder;
    if (run_program(wrapper + Arguments{"true"}).status == 0) return wrapper;
    skip_or_fail("the right to make time and mount namespaces (root)");
    return {};
  }

 private:
  [[nodiscard]] std::string path(const std::string& name) const {
    return source_path(fmt::format("tests/compatibility/{}/{}", version_, name));
  }

  std::string version_;
};

// The host that `record` gave the release.
struct ReleaseHost : FakeHost {
  explicit ReleaseHost(const Release& release) {
    release.copy("inputs", *this);
    set_memory_available(mebibytes(800));
    for (const FakePod& pod : {web, cache, db}) {
      pod.set_memory(*this, mebibytes(pod.name == "db" ? 200 : 100));
      pod.set_threads(*this, 10);
    }
  }

  const FakePod web{"web", Qos::Burstable};
  const FakePod cache{"cache", Qos::Burstable};
  const FakePod db{"db", Qos::Guaranteed};
};

// In all three forms that `record` may have chosen: PATH, PATH TYPE and PATH = VALUE.
inline void collect_json_fields(const Json& value, const std::string& path,
                                std::set<std::string>& fields) {
  const char* type = value.is_object()                     ? "object"
                     : value.is_array()                    ? "array"
                     : value.is_string()                   ? "string"
                     : value.kind() == Json::Kind::Number  ? "number"
                     : value.kind() == Json::Kind::Boolean ? "boolean"
                                                           : "null";
  fields.insert({path, path + " " + type, path + " = " + value.text()});
  for (const Json& item : value.items()) collect_json_fields(item, path + "[]", fields);
  for (const Json::Member& member : value.members()) {
    collect_json_fields(member.value, fmt::format("{}.{}", path, member.key), fields);
  }
}

// The values in `theirs` that `ours` lacks or has changed, one a line. `ours` may have more.
inline std::string lost_values(const Json& theirs, const Json& ours, const std::string& path = "") {
  if (!theirs.is_object() && !theirs.is_array()) {
    return theirs == ours ? "" : fmt::format("{} = {}\n", path, to_json_text(theirs));
  }
  std::string lost;
  for (const auto& [key, value] : theirs.members()) {
    const std::string inner = fmt::format("{}.{}", path, key);
    lost += ours.has(key) ? lost_values(value, ours[key], inner) : inner + "\n";
  }
  for (std::size_t at = 0; at < theirs.items().size(); ++at) {
    const std::string inner = fmt::format("{}[{}]", path, at);
    lost += at < ours.items().size() ? lost_values(theirs.items()[at], ours.items()[at], inner)
                                     : inner + "\n";
  }
  return lost;
}

// Runs each command of a transcript in `folder`. It must exit as the release did, and its JSON
// must have every field that the release's had. It may have more.
inline void expect_recorded_answers(const std::string& transcript, const TempDir& folder) {
  const std::string program = std::filesystem::absolute(built_path("barostat"));
  std::string_view command;
  std::set<std::string> fields;
  for (const std::string_view line : split(trim(transcript), '\n')) {
    if (line.starts_with(' ')) {
      EXPECT_TRUE(fields.contains(std::string(trim(line)))) << command << "\nlacks" << line;
      continue;
    }
    const auto words = split_words(line);
    command = line.substr(words.at(0).size());
    const Outcome outcome = run_program(Arguments{"env", "-C", folder.path(), program} +
                                        Arguments(words.begin() + 1, words.end()));
    EXPECT_EQ(std::to_string(outcome.status), words[0]) << command << "\n" << outcome.err;
    fields.clear();
    if (const auto json = parse_json(outcome.out, "")) collect_json_fields(*json, "", fields);
  }
}

// The recorded types and series that `scrape` lacks, one a line.
inline std::string missing_series(const std::string& recorded, const std::string& scrape) {
  std::set<std::string> served;
  for (const std::string_view line : split(scrape, '\n')) {
    std::string series(line.starts_with('#') ? line : line.substr(0, line.rfind(' ')));
    // Their values differ from run to run, so only their names are recorded.
    for (const std::string_view label : {"version=\"", "le=\"", "code=\"", "workload=\""}) {
      const std::size_t start = series.find(label);
      if (start == std::string::npos || (series[start - 1] != '{' && series[start - 1] != ','))
        continue;
      const std::size_t equals = start + label.size() - 2;
      series.erase(equals, series.find('"', equals + 2) + 1 - equals);
    }
    served.insert(series);
  }
  std::string missing;
  for (const std::string_view line : split(trim(recorded), '\n')) {
    if (!served.contains(std::string(line))) missing.append(line).append("\n");
  }
  return missing;
}

}  // namespace barostat::testing
