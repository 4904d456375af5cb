#include "probes/proc_text.h"

#include <algorithm>
#include <climits>

#include "agent/base/text.h"

namespace barostat::probes {
namespace {

constexpr auto kNowhere = std::string_view::npos;

std::optional<std::int64_t> parse_counter(std::string_view text) {
  const auto number = parse_integer(trim(text));
  return number && *number >= 0 ? number : std::nullopt;
}

// What follows `key` on the line that starts with that word, with the line's end if it has one.
std::string_view rest_of_line(std::string_view text, std::string_view key) {
  for (auto at = text.find(key); at != kNowhere; at = text.find(key, at + 1)) {
    const std::string_view rest = text.substr(at + key.size());
    if ((at > 0 && text[at - 1] != '\n') || !(rest.starts_with(' ') || rest.starts_with('\t'))) {
      continue;
    }
    const auto end = rest.find('\n');
    return end == kNowhere ? rest : rest.substr(0, end + 1);
  }
  return {};
}

std::optional<Bytes> meminfo_field(std::string_view text, std::string_view key) {
  const std::string_view field = trim(rest_of_line(text, key));
  if (!field.ends_with("kB")) return std::nullopt;
  const auto count = parse_counter(field.substr(0, field.size() - 2));
  return count ? std::optional(kibibytes(*count)) : std::nullopt;
}

// The number between the last `marker` and the end of the line.
std::optional<std::int64_t> closing_number(std::string_view line, std::string_view marker) {
  const auto at = line.rfind(marker);
  return at == kNowhere ? std::nullopt : parse_lone_number(line.substr(at + marker.size()));
}

// Kernels since 2026 keep the reclaim counters by NUMA node, and there pgsteal_direct also counts
// a cgroup at its own limit. They show by their place: after pgdemote, and before pgpgin.
bool direct_reclaim_includes_cgroups(std::string_view vmstat) {
  const std::string_view before = vmstat.substr(0, vmstat.find("pgsteal_direct "));
  return before.find("\npgdemote_kswapd ") != kNowhere && before.find("pgpgin ") == kNowhere;
}

// allocstall counts the node's own rounds of direct reclaim, and each aims at 32 pages.
std::optional<std::int64_t> estimate_direct_reclaim(std::string_view vmstat) {
  constexpr int kPagesPerRound = 32;
  const auto last_zone = parse_keyed_number(vmstat, "allocstall_movable");
  if (!last_zone) return std::nullopt;
  Amount rounds(*last_zone);
  for (const char* zone : {"allocstall_dma", "allocstall_dma32", "allocstall_normal"}) {
    rounds += Amount(parse_keyed_number(vmstat, zone).value_or(0));
  }
  return (rounds * kPagesPerRound).count();
}

}  // namespace

std::optional<std::int64_t> parse_lone_number(std::string_view text) {
  return text.ends_with('\n') ? parse_counter(text) : std::nullopt;
}

std::optional<std::int64_t> parse_keyed_number(std::string_view text, std::string_view key) {
  return parse_lone_number(rest_of_line(text, key));
}

std::optional<std::vector<int>> parse_pid_list(std::string_view text) {
  if (!text.empty() && !text.ends_with('\n')) return std::nullopt;
  std::vector<int> pids;
  for (const std::string_view word : split_words(text)) {
    const auto pid = parse_counter(word);
    if (!pid || *pid > INT_MAX) return std::nullopt;
    pids.push_back(static_cast<int>(*pid));
  }
  return pids;
}

std::optional<Meminfo> parse_meminfo(std::string_view text) {
  const auto total = meminfo_field(text, "MemTotal:");
  const auto available = meminfo_field(text, "MemAvailable:");
  if (!total || !available || *total == Bytes(0)) return std::nullopt;
  return Meminfo{*total, std::min(*available, *total),
                 meminfo_field(text, "SwapFree:").value_or(Bytes())};
}

std::optional<Bytes> parse_zfs_reclaimable(std::string_view text) {
  // Each line is "NAME TYPE NUMBER".
  const auto size = closing_number(rest_of_line(text, "size"), " ");
  const auto minimum = closing_number(rest_of_line(text, "c_min"), " ");
  if (!size || !minimum) return std::nullopt;
  const Bytes above_minimum = std::max(Bytes(*size) - Bytes(*minimum), Bytes());
  // The rest is in use, or not yet written.
  Bytes evictable;
  for (const char* list : {"mru_evictable_data", "mru_evictable_metadata", "mfu_evictable_data",
                           "mfu_evictable_metadata"}) {
    const auto part = closing_number(rest_of_line(text, list), " ");
    if (!part) return above_minimum;
    evictable += Bytes(*part);
  }
  return std::min(above_minimum, evictable);
}

std::int64_t parse_per_cpu_free_pages(std::string_view text) {
  constexpr std::string_view kKey = " count:";
  Amount pages;
  for (auto at = text.find(kKey); at != kNowhere; at = text.find(kKey, at)) {
    const auto end = text.find('\n', at);
    if (end == kNowhere) break;
    at += kKey.size();
    pages += Amount(parse_counter(text.substr(at, end - at)).value_or(0));
    at = end;
  }
  return pages.count();
}

std::optional<PressureTotals> parse_pressure(std::string_view text) {
  const auto some = closing_number(rest_of_line(text, "some"), "total=");
  const auto full = closing_number(rest_of_line(text, "full"), "total=");
  if (!some || !full) return std::nullopt;
  return PressureTotals{Duration(*some), Duration(*full)};
}

std::optional<std::int64_t> parse_limit_hits(std::string_view text) {
  const auto high = parse_keyed_number(text, "high");
  const auto max = parse_keyed_number(text, "max");
  if (!high || !max) return std::nullopt;
  return (Amount(*high) + Amount(*max)).count();
}

std::optional<std::int64_t> parse_pages_reclaimed(std::string_view text) {
  const auto background = parse_keyed_number(text, "pgsteal_kswapd");
  const auto direct = direct_reclaim_includes_cgroups(text)
                          ? estimate_direct_reclaim(text)
                          : parse_keyed_number(text, "pgsteal_direct");
  if (!background || !direct) return std::nullopt;
  return (Amount(*background) + Amount(*direct)).count();
}

std::optional<std::int64_t> parse_thread_count(std::string_view text) {
  // "0.20 0.18 0.12 1/80 11206": running and existing threads, then the newest PID.
  const auto slash = text.find('/');
  const auto end = text.find_first_of(" \n", slash);
  if (end == kNowhere) return std::nullopt;
  return parse_counter(text.substr(slash + 1, end - slash - 1));
}

}  // namespace barostat::probes
