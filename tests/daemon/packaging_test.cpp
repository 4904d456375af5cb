// The man pages and the completion against --help, `cmake --install`, and the portable build's
// gate.
#include <gtest/gtest.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "agent/base/files.h"
#include "agent/base/text.h"
#include "tests/support/process.h"

namespace barostat::testing {
namespace {

using Names = std::set<std::string>;

// The lines after the one that starts with `heading`, up to the next for which `is_end` holds.
std::vector<std::string> lines_under(const std::string& text, const std::string& heading,
                                     bool (*is_end)(std::string_view)) {
  std::vector<std::string> lines;
  bool inside = false;
  for (const auto line : split(text, '\n')) {
    if (inside && is_end(line)) inside = false;
    if (inside) lines.emplace_back(line);
    if (line.starts_with(heading)) inside = true;
  }
  return lines;
}

std::vector<std::string> help_section(const Arguments& command, const std::string& heading) {
  return lines_under(run_barostat(command + Arguments{"--help"}).out, heading,
                     [](std::string_view line) { return line.empty(); });
}

Names commands_in_help() {
  Names names;
  for (const auto& line : help_section({}, "Commands:")) names.emplace(split_words(line).front());
  return names;
}

Names flags_in_help(const std::string& command, const std::string& heading) {
  Names names;
  for (const auto& line : help_section({command}, heading)) {
    if (line.starts_with("  -")) names.emplace(split_words(line.substr(line.find("--"))).front());
  }
  return names;
}

// The name in each tagged paragraph under `heading`, such as --node or eviction-hard.
Names entries_in_manual(const std::string& page, const std::string& heading) {
  std::string text = read_file(source_path("packaging/man/" + page), mebibytes(1)).or_throw();
  std::erase(text, '\\');
  const auto lines = lines_under(text, heading, [](std::string_view line) {
    return line.starts_with(".SH") || line.starts_with(".SS");
  });
  Names names;
  for (std::size_t i = 1; i < lines.size(); ++i) {
    if (lines[i - 1] != ".TP" && lines[i - 1] != ".TQ") continue;
    const auto flag = lines[i].find("--");
    names.emplace(flag == std::string::npos ? split_words(lines[i])[1]
                                            : split_words(lines[i].substr(flag))[0]);
  }
  return names;
}

Names keys_in_manual() {
  Names flags;
  for (const auto& key : entries_in_manual("barostat.conf.5", ".SH")) flags.insert("--" + key);
  return flags;
}

Names completions(const Arguments& words) {
  const Outcome outcome = run_program(
      Arguments{
          "bash", "-c",
          R"(source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _barostat; echo "${COMPREPLY[@]}")",
          source_path("packaging/completion.bash"), built_path("barostat")} +
      words);
  EXPECT_EQ(outcome.err, "");
  const auto offered = split_words(outcome.out);
  return {offered.begin(), offered.end()};
}

TEST(Manual, DescribesEachCommandAndItsFlags) {
  const Names commands = commands_in_help();
  ASSERT_TRUE(commands.contains("run"));
  const std::string page =
      read_file(source_path("packaging/man/barostat.8"), mebibytes(1)).or_throw();
  const Names keys = keys_in_manual();
  for (const auto& command : commands) {
    EXPECT_NE(page.find(".SS " + command + "\n"), std::string::npos) << command;
    Names in_help = flags_in_help(command, "Flags");
    Names in_manual = entries_in_manual("barostat.8", ".SS " + command);
    for (const auto& flag : entries_in_manual("barostat.8", ".SH OPTIONS")) in_help.erase(flag);
    std::erase_if(in_help, [&](const auto& flag) {
      return keys.contains(flag) && !in_manual.contains(flag);
    });
    EXPECT_EQ(in_manual, in_help) << "barostat.8 and `barostat " << command << " --help` differ";
  }
}

TEST(Manual, DescribesEachKey) {
  Names in_help = flags_in_help("run", "Settings");
  ASSERT_EQ(in_help.erase("--config"), 1U);
  EXPECT_EQ(keys_in_manual(), in_help);
}

TEST(Completion, OffersEachCommandAndItsFlags) {
  const Names commands = commands_in_help();
  ASSERT_TRUE(commands.contains("run"));
  EXPECT_EQ(completions({"help", ""}), commands);
  for (const auto& command : commands) {
    Names flags = flags_in_help(command, "Flags");
    flags.merge(flags_in_help(command, "Settings"));
    EXPECT_EQ(completions({command, "--"}), flags) << command;
  }
}

TEST(Completion, OffersValues) {
  const TempDir folder;
  const std::string file = folder.write("a.conf", "");
  const std::vector<std::pair<Arguments, Names>> cases = {
      {{"r"}, {"rank", "replay", "run"}},
      {{"run", "--mode", ""}, {"evict", "observe", "taint"}},
      {{"run", "--mode", "="}, {"evict", "observe", "taint"}},
      {{"run", "--mode", "=", "o"}, {"observe"}},
      {{"run", "--cni-probe", "f"}, {"false"}},
      {{"run", "--validate", "--mo"}, {"--mode"}},
      {{"check", "-o", "j"}, {"json"}},
      {{"check", "--config", folder.path("a")}, {file}},
      {{"check", "--host-root", folder.path("a")}, {}},
      {{"check", "--node-name", ""}, {}},
      {{"nonsense", "--"}, {}},
  };
  for (const auto& [words, expected] : cases)
    EXPECT_EQ(completions(words), expected) << join(words, " ");
}

TEST(Install, AnyPrefixGivesAWorkingProgramAndItsUnit) {
  const TempDir prefix;
  const Outcome install =
      run_program({"cmake", "--install", built_path("."), "--prefix", prefix.path()});
  ASSERT_EQ(install.status, 0) << install.err;

  const std::string program = prefix.path("bin/barostat");
  EXPECT_NE(
      prefix.read("lib/systemd/system/barostat.service").find("\nExecStart=" + program + " run\n"),
      std::string::npos);
  const Outcome validate = run_program({program, "run", "--validate", "--host-root", prefix.path(),
                                        "--config", prefix.path("share/barostat/barostat.conf")});
  EXPECT_EQ(validate.status, 0) << validate.err;
}

TEST(Portability, TheGateNamesEachThingThatAHostMayLack) {
  const TempDir folder;
  const auto check = [&](const std::string& call, const Arguments& flags) {
    const std::string source = folder.write("main.c", "int main(void) { return " + call + "; }");
    const Outcome built =
        run_program(Arguments{"gcc", "-w", source, "-o", folder.path("program")} + flags);
    EXPECT_EQ(built.status, 0) << built.err;
    return run_program({source_path("packaging/check-portable"), folder.path("program")});
  };
  EXPECT_EQ(check("sd_booted()", {"-lsystemd"}).status, 0);
  const std::vector<std::tuple<std::string, Arguments, std::string>> cases = {
      {"arc4random()", {}, "GLIBC_2.36"},
      {"sd_event_add_inotify_fd()", {"-lsystemd"}, "LIBSYSTEMD_250"},
      {"curl_global_init(0)", {"-lcurl"}, "CURL_OPENSSL_4"},
      {"yaml_parser_initialize(0)", {"-lyaml"}, "libyaml"},
      {"0", {"-Wl,-rpath,/opt"}, "library path"},
  };
  for (const auto& [call, flags, named] : cases) {
    const Outcome outcome = check(call, flags);
    EXPECT_EQ(outcome.status, 1) << call;
    EXPECT_NE(outcome.err.find(named), std::string::npos) << outcome.err;
  }
}

}  // namespace
}  // namespace barostat::testing
