// For LD_PRELOAD: the wall clock is ahead by the seconds in the file $BAROSTAT_CLOCK_STEP.
// libfaketime would also move the daemon's monotonic timers.
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <ctime>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved
extern "C" int clock_gettime(clockid_t clock, timespec* time) noexcept {
  // System calls alone, since a sanitizer asks the time before it can intercept anything.
  if (syscall(SYS_clock_gettime, clock, time) != 0) return -1;
  const char* path = clock == CLOCK_REALTIME ? std::getenv("BAROSTAT_CLOCK_STEP") : nullptr;
  const long file =
      path == nullptr ? -1 : syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return 0;
  std::array<char, 32> text{};
  syscall(SYS_read, file, text.data(), text.size() - 1);
  syscall(SYS_close, file);
  time->tv_sec += std::strtoll(text.data(), nullptr, 10);
  return 0;
}
