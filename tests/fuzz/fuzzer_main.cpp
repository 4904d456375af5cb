// The libFuzzer entry point. FUZZ_TARGET names the target.
#include <cstdint>

#include "tests/fuzz/targets.h"

namespace {

const barostat::fuzz::Target& chosen_target() {
  const char* name = std::getenv("FUZZ_TARGET");
  for (const auto& target : barostat::fuzz::kTargets) {
    if (name != nullptr && target.name == name) return target;
  }
  std::fputs("set FUZZ_TARGET to the name of a folder in tests/fuzz/corpus\n", stderr);
  std::_Exit(2);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const auto& target = chosen_target();
  target.check({reinterpret_cast<const char*>(data), size});
  return 0;
}
