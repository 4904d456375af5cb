#include "agent/daemon/journal.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>
#define SD_JOURNAL_SUPPRESS_LOCATION
#include <systemd/sd-journal.h>

#include <atomic>
#include <cstdio>

#include "agent/base/clock.h"
#include "agent/base/text.h"
#include "agent/daemon/worker.h"

namespace barostat::daemon {
namespace {

constexpr int kMostQueuedLogEntries = 256;
constexpr std::size_t kLongestLogText = 4096;

struct LogQueue {
  Worker writer{"log"};
  std::atomic<int> waiting = 0;
  std::atomic<int> dropped = 0;
};

// Never freed: its thread may be stuck in a write.
std::atomic<LogQueue*> log_queue = nullptr;

bool stderr_is_the_journal() {
  const char* stream = std::getenv("JOURNAL_STREAM");
  struct stat status {};
  return stream != nullptr && ::fstat(STDERR_FILENO, &status) == 0 &&
         stream == fmt::format("{}:{}", status.st_dev, status.st_ino);
}

void write_to_journal(Severity severity, const std::string& message, const LogFields& fields) {
  std::vector<std::string> entries{"MESSAGE=" + message, "SYSLOG_IDENTIFIER=barostat",
                                   fmt::format("PRIORITY={}", static_cast<int>(severity))};
  for (const auto& field : fields) {
    entries.push_back(fmt::format("BAROSTAT_{}={}", field.first, printable(field.second)));
  }
  std::vector<iovec> vectors;
  vectors.reserve(entries.size());
  for (auto& entry : entries) vectors.push_back({entry.data(), entry.size()});
  sd_journal_sendv(vectors.data(), static_cast<int>(vectors.size()));
}

void write_log_entry(WallTime time, Severity severity, const std::string& message,
                     const LogFields& fields) {
  static const bool to_journal = stderr_is_the_journal();
  if (to_journal) return write_to_journal(severity, message, fields);
  const char* level = severity == Severity::Error     ? "error"
                      : severity == Severity::Warning ? "warning"
                                                      : "info";
  std::fputs(fmt::format("{} {}: {}\n", format_timestamp(time), level, message).c_str(), stderr);
}

}  // namespace

void log(Severity severity, std::string_view message, const LogFields& fields) {
  std::string text = printable(message.substr(0, kLongestLogText));
  LogQueue* queue = log_queue;
  if (queue == nullptr) return write_log_entry(wall_now(), severity, text, fields);
  if (queue->waiting >= kMostQueuedLogEntries) {
    ++queue->dropped;
    return;
  }
  ++queue->waiting;
  queue->writer.submit([queue, time = wall_now(), severity, text = std::move(text), fields] {
    write_log_entry(time, severity, text, fields);
    if (const int dropped = queue->dropped.exchange(0); dropped > 0) {
      write_log_entry(wall_now(), Severity::Warning,
                      fmt::format("{} log entries were dropped while the log was stalled", dropped),
                      {});
    }
    --queue->waiting;
  });
}

void start_log_thread() { log_queue = new LogQueue; }

void flush_log() {
  const LogQueue* queue = log_queue;
  const Instant deadline = monotonic_now() + 2s;
  while (queue != nullptr && queue->waiting > 0 && monotonic_now() < deadline) {
    std::this_thread::sleep_for(1ms);
  }
}

void TroubleLog::failed(std::string_view message, Instant now) {
  // A trouble that flaps stays as quiet as one that lasts.
  constexpr Duration kForgottenAfter = 5min;
  if (!announced_ && now - last_failure_ > kForgottenAfter) *this = {};
  last_failure_ = now;
  if (now < quiet_.not_before()) {
    ++unsaid_;
    return;
  }
  log(Severity::Warning,
      unsaid_ == 0 ? std::string(message) : fmt::format("{} ({} more failures)", message, unsaid_));
  quiet_.delay(now);
  unsaid_ = 0;
  announced_ = true;
}

void TroubleLog::recovered(std::string_view message) {
  if (std::exchange(announced_, false)) log(Severity::Info, message);
}

}  // namespace barostat::daemon
