#include "agent/base/clock.h"

#include <array>
#include <ctime>

#include "agent/base/files.h"
#include "agent/base/text.h"

namespace barostat {

Instant monotonic_now() {
  return std::chrono::time_point_cast<Duration>(std::chrono::steady_clock::now());
}

std::string boot_id() {
  const auto text = read_file("/proc/sys/kernel/random/boot_id", kibibytes(1));
  return text ? std::string(trim(*text)) : "";
}

WallTime wall_now() {
  return std::chrono::time_point_cast<Duration>(std::chrono::system_clock::now());
}

Duration until_next_beat(Instant now, Duration period) {
  return period - now.time_since_epoch() % period;
}

std::string format_timestamp(WallTime time) {
  const std::time_t seconds =
      std::chrono::floor<std::chrono::seconds>(time.time_since_epoch()).count();
  std::tm parts{};
  gmtime_r(&seconds, &parts);
  std::array<char, 40> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%Y-%m-%dT%H:%M:%SZ", &parts)};
}

std::optional<WallTime> parse_timestamp(std::string_view text) {
  const std::string terminated(text);
  std::tm parts{};
  const char* rest = strptime(terminated.c_str(), "%Y-%m-%dT%H:%M:%S", &parts);
  if (rest == nullptr) return std::nullopt;
  if (*rest == '.') {
    for (++rest; *rest >= '0' && *rest <= '9';) ++rest;
  }
  std::tm zone{};
  rest = strptime(rest, "%z", &zone);
  if (rest == nullptr || *rest != '\0') return std::nullopt;
  return WallTime(std::chrono::seconds(timegm(&parts) - zone.tm_gmtoff));
}

}  // namespace barostat
