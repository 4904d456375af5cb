#pragma once

#include <array>
#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace barostat::fuzz {

// Ends the program, so that libFuzzer keeps the input.
inline void require(bool holds, const char* invariant) {
  if (holds) return;
  std::fprintf(stderr, "broken invariant: %s\n", invariant);
  std::abort();
}

void check_quantity(std::string_view input);
void check_thresholds(std::string_view input);
void check_taint(std::string_view input);
void check_selector(std::string_view input);
void check_proc_files(std::string_view input);
void check_mountinfo(std::string_view input);
void check_cni_config(std::string_view input);
void check_watch_stream(std::string_view input);
void check_recording(std::string_view input);

struct Target {
  std::string_view name;  // also its folder in corpus/
  void (*check)(std::string_view input);
};

inline constexpr std::array kTargets{
    Target{"quantity", check_quantity},     Target{"thresholds", check_thresholds},
    Target{"taint", check_taint},           Target{"selector", check_selector},
    Target{"proc_files", check_proc_files}, Target{"mountinfo", check_mountinfo},
    Target{"cni_config", check_cni_config}, Target{"watch_stream", check_watch_stream},
    Target{"recording", check_recording},
};

}  // namespace barostat::fuzz
