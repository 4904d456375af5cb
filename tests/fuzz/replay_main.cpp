// Runs each target on its corpus, and on every head of each file. Needs no libFuzzer.
#include <fmt/core.h>

#include "agent/base/files.h"
#include "tests/fuzz/targets.h"

int main(int argc, char** argv) try {
  using namespace barostat;
  if (argc != 2) throw InputError("usage: fuzz_replay CORPUS_FOLDER");
  for (const auto& target : fuzz::kTargets) {
    const std::string folder = join_path(argv[1], target.name);
    const auto names = list_folder(folder).or_throw();
    if (names.empty()) throw InputError(folder + " is empty");
    for (const std::string& name : names) {
      fmt::print(stderr, "{}/{}\n", target.name, name);
      const std::string input = read_file(join_path(folder, name), mebibytes(1)).or_throw();
      for (std::size_t size = 0; size <= input.size(); ++size) target.check(input.substr(0, size));
    }
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
