// The lab's workload: uses one resource at a steady rate, then holds it until SIGTERM.
// It is one static file, because it is also the whole of the pods' image.
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <string>
#include <thread>
#include <vector>

namespace {

constexpr const char* kUsage = R"(usage: hog idle
       hog memory MIB MIB_PER_SECOND [DELAY_SECONDS]
       hog threads COUNT PER_SECOND [DELAY_SECONDS]
       hog fill FILE MIB MIB_PER_SECOND [DELAY_SECONDS]
       hog files FOLDER COUNT PER_SECOND [DELAY_SECONDS]
       hog churn FILE MIB      write the file and read it back, without end
       hog thrash FILE MIB     map the file and touch its pages, without end
       hog sample INTERVAL_MS  print Unix seconds, MemAvailable and the kubelet's figure, in KiB
)";
constexpr long kMib = 1 << 20;
constexpr long kPageBytes = 4096;
constexpr size_t kThreadStackBytes = 64 << 10;

using Arguments = std::vector<std::string>;
using Seconds = std::chrono::duration<double>;

[[noreturn]] void die(const std::string& what) {
  std::perror(("hog: " + what).c_str());
  _exit(1);
}

double number(const std::string& text) {
  char* end = nullptr;
  const double value = std::strtod(text.c_str(), &end);
  if (text.empty() || *end != '\0' || value < 0) {
    std::fprintf(stderr, "hog: '%s' is not an amount\n%s", text.c_str(), kUsage);
    _exit(2);
  }
  return value;
}

int open_file(const std::string& path, int flags) {
  const int fd = open(path.c_str(), flags, 0600);
  if (fd < 0) die(path);
  return fd;
}

// Takes COUNT PER_SECOND [DELAY_SECONDS] from `first` on. A step that fails is tried again, as a
// runaway program would.
void at_rate(const Arguments& arguments, size_t first, const std::function<bool()>& step) {
  const auto count = static_cast<long>(number(arguments[first]));
  const Seconds period(1 / number(arguments[first + 1]));
  if (arguments.size() > first + 2) {
    std::this_thread::sleep_for(Seconds(number(arguments[first + 2])));
  }
  const auto start = std::chrono::steady_clock::now();
  for (long done = 0, tries = 1; done < count; ++tries) {
    if (step()) ++done;
    std::this_thread::sleep_until(start + period * tries);
  }
  std::puts("done");
}

bool take_mib() {
  return mmap(nullptr, kMib, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1,
              0) != MAP_FAILED;
}

// Small stacks, so that PIDs run out before memory does.
bool start_thread() {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kThreadStackBytes);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  const auto rest = [](void*) -> void* {
    for (;;) pause();
  };
  pthread_t thread{};
  const bool started = pthread_create(&thread, &attributes, rest, nullptr) == 0;
  pthread_attr_destroy(&attributes);
  return started;
}

bool write_mib(int fd) {
  static const std::string block(kMib, 'x');
  return write(fd, block.data(), block.size()) == kMib;
}

void write_whole(int fd, long mib) {
  lseek(fd, 0, SEEK_SET);
  for (long done = 0; done < mib; ++done) {
    if (!write_mib(fd)) die("write");
  }
}

[[noreturn]] void churn(int fd, long mib) {
  std::string block(kMib, '\0');
  for (;;) {
    write_whole(fd, mib);
    lseek(fd, 0, SEEK_SET);
    for (long done = 0; done < mib; ++done) {
      if (read(fd, block.data(), block.size()) < 0) die("read");
    }
    std::puts("pass");
  }
}

// With a file larger than the cgroup's limit, each pass faults in what the last one pushed out.
[[noreturn]] void thrash(int fd, long mib) {
  write_whole(fd, mib);
  fsync(fd);
  void* mapping = mmap(nullptr, mib * kMib, PROT_READ, MAP_SHARED, fd, 0);
  if (mapping == MAP_FAILED) die("mmap");
  const auto* bytes = static_cast<const volatile char*>(mapping);
  for (;;) {
    for (long offset = 0; offset < mib * kMib; offset += kPageBytes) {
      [[maybe_unused]] const char touched = bytes[offset];
    }
    std::puts("pass");
  }
}

// A file of the kernel's with one "NAME NUMBER" a line.
class Counters {
 public:
  explicit Counters(const char* path) : fd_(open_file(path, O_RDONLY)) {}

  void read() {
    const ssize_t size = pread(fd_, text_.data() + 1, text_.size() - 2, 0);
    if (size < 0) die("read");
    text_[size + 1] = '\0';
  }

  // `label` starts with a newline, so that "file" is not found in "inactive_file".
  [[nodiscard]] long get(const char* label) const {
    const char* line = std::strstr(text_.data(), label);
    if (line == nullptr) die(label + 1);
    return std::strtol(line + std::strlen(label), nullptr, 10);
  }

 private:
  int fd_;
  std::array<char, 4096> text_{'\n'};
};

// Locked in memory, so that it goes on reporting while the node starves.
[[noreturn]] void sample(Seconds interval) {
  Counters meminfo("/proc/meminfo");
  Counters cgroup("/sys/fs/cgroup/memory.stat");
  if (mlockall(MCL_CURRENT | MCL_FUTURE) != 0) die("mlockall");
  for (;;) {
    meminfo.read();
    cgroup.read();
    const Seconds now = std::chrono::system_clock::now().time_since_epoch();
    const long working_set_bytes =
        cgroup.get("\nanon ") + cgroup.get("\nfile ") - cgroup.get("\ninactive_file ");
    std::printf("%.3f %ld %ld\n", now.count(), meminfo.get("\nMemAvailable:"),
                meminfo.get("\nMemTotal:") - working_set_bytes / 1024);
    std::this_thread::sleep_for(interval);
  }
}

}  // namespace

int main(int argc, char** argv) {
  std::signal(SIGTERM, [](int) { _exit(0); });
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  const Arguments arguments(argv + 1, argv + argc);
  const auto is = [&](const char* verb, size_t operands) {
    return arguments.size() > operands && arguments[0] == verb;
  };

  if (is("memory", 2)) {
    at_rate(arguments, 1, take_mib);
  } else if (is("threads", 2)) {
    at_rate(arguments, 1, start_thread);
  } else if (is("fill", 3)) {
    const int fd = open_file(arguments[1], O_WRONLY | O_CREAT | O_APPEND);
    at_rate(arguments, 2, [fd] { return write_mib(fd); });
  } else if (is("files", 3)) {
    at_rate(arguments, 2, [&, made = 0L]() mutable {
      const int fd = creat((arguments[1] + "/" + std::to_string(made++)).c_str(), 0600);
      return fd >= 0 && close(fd) == 0;
    });
  } else if (is("churn", 2)) {
    churn(open_file(arguments[1], O_RDWR | O_CREAT), static_cast<long>(number(arguments[2])));
  } else if (is("thrash", 2)) {
    thrash(open_file(arguments[1], O_RDWR | O_CREAT), static_cast<long>(number(arguments[2])));
  } else if (is("sample", 1)) {
    sample(Seconds(number(arguments[1]) / 1000));
  } else if (!is("idle", 0)) {
    std::fputs(kUsage, stderr);
    return 2;
  }
  for (;;) pause();
}
