// The lab's workload: uses one resource at a steady rate, then holds it until SIGTERM.
// It is one static file, because it is also the whole of the pods' image.
#include <arpa/inet.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <functional>
#include <iterator>
#include <sstream>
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
       hog write FILE MIB buffered|direct    write the file over and over
       hog sync FILE SECONDS   write a byte and fsync, with that pause, without end
       hog watch FOLDER INSTANCES WATCHES    take as many of each as inotify gives, and fork
       hog open COUNT          hold that many open files
       hog send ADDRESS PORTS  send a datagram to each of that many ports, every 10 s
       hog thrash FILE MIB     map the file and touch its pages, without end
       hog lock FILE MIB       write the file, and lock it in memory
       hog shutdown FOLDER     shut its ext4 or XFS down, as an I/O error does
       hog sample INTERVAL_MS  print Unix seconds, MemAvailable and the kubelet's figure, in KiB
       hog obey FOLDER [NAME]  follow each line written to the pipe FOLDER/NAME.orders, and append
                               "UNIX_SECONDS EVENT" to FOLDER/NAME.log; NAME is the host's name
orders: take MIB MIB_PER_SECOND   log "grew" for each MiB
        leave MIB MIB_PER_SECOND  the same, until MemAvailable is down to MIB
        noise                     from now on, fill half of what it takes with random bytes
        flush SECONDS             from now on, work for that long after SIGTERM, and then exit with 0
        say EVENT
)";
constexpr long kMib = 1 << 20;
constexpr long kPageBytes = 4096;
constexpr size_t kThreadStackBytes = 64 << 10;
// How much more than it first reckoned `leave` may take. With no bound it would turn into a leak
// whenever another pod's end frees memory.
constexpr long kLeaveSlackMib = 32;
// The kernel's default. A pod would inherit containerd's, and grow in jerks.
constexpr unsigned long kTimerSlackNanoseconds = 50'000;
constexpr int kTerminatedStatus = 128 + SIGTERM;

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

// zram keeps a page of zeros for nothing, and a real heap at about half its size.
bool fills_with_noise = false;

bool take_mib() {
  auto* const taken = static_cast<char*>(mmap(nullptr, kMib, PROT_READ | PROT_WRITE,
                                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0));
  if (taken == MAP_FAILED) return false;
  static std::array<char, kPageBytes / 2> noise;
  static const bool has_noise = getrandom(noise.data(), noise.size(), 0) > 0;
  for (long at = 0; fills_with_noise && has_noise && at < kMib; at += kPageBytes) {
    std::memcpy(taken + at, noise.data(), noise.size());
  }
  return true;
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

[[noreturn]] void rewrite(int fd, long mib) {
  alignas(kPageBytes) static std::array<char, kMib> block;
  for (long done = 0;; ++done) {
    if (pwrite(fd, block.data(), block.size(), done % mib * kMib) < 0) die("write");
  }
}

[[noreturn]] void sync_often(int fd, Seconds pause) {
  for (;; std::this_thread::sleep_for(pause)) {
    if (write(fd, "x", 1) < 0 || fsync(fd) != 0) die("write");
  }
}

// The child shares every instance, as a forking server's workers do.
void watch(const std::string& folder, long instances, long watches) {
  const int first = inotify_init();
  if (first < 0) die("inotify_init");
  while (--instances > 0 && inotify_init() >= 0) {
  }
  for (long made = 0; made < watches; ++made) {
    const std::string path = folder + "/" + std::to_string(made);
    close(open_file(path, O_WRONLY | O_CREAT));
    if (inotify_add_watch(first, path.c_str(), IN_MODIFY) < 0) break;
  }
  if (fork() != 0) std::puts("done");
}

void hold_files(long count) {
  const rlimit limit{static_cast<rlim_t>(count) * 2, static_cast<rlim_t>(count) * 2};
  setrlimit(RLIMIT_NOFILE, &limit);
  while (count-- > 0) open_file("/dev/null", O_RDONLY);
}

[[noreturn]] void send_to_ports(const std::string& address, long ports) {
  constexpr long kFirstPort = 20000;
  const int fd = socket(AF_INET, SOCK_DGRAM, 0);
  sockaddr_in peer{};
  peer.sin_family = AF_INET;
  if (inet_pton(AF_INET, address.c_str(), &peer.sin_addr) != 1) die(address);
  for (;; std::this_thread::sleep_for(Seconds(10))) {
    for (long port = kFirstPort; port < kFirstPort + ports; ++port) {
      peer.sin_port = htons(port);
      sendto(fd, "x", 1, 0, reinterpret_cast<const sockaddr*>(&peer), sizeof peer);
    }
  }
}

void* write_and_map(int fd, long mib) {
  write_whole(fd, mib);
  fsync(fd);
  void* mapping = mmap(nullptr, mib * kMib, PROT_READ, MAP_SHARED, fd, 0);
  if (mapping == MAP_FAILED) die("mmap");
  return mapping;
}

void lock(int fd, long mib) {
  if (mlock(write_and_map(fd, mib), mib * kMib) != 0) die("mlock");
  std::puts("done");
}

// EXT4_IOC_SHUTDOWN, which no installed header has.
void shut_down(int folder) {
  std::uint32_t without_flushing_the_log = 2;
  if (ioctl(folder, _IOR('X', 125, std::uint32_t), &without_flushing_the_log) != 0) die("ioctl");
}

// With a file larger than the cgroup's limit, each pass faults in what the last one pushed out.
[[noreturn]] void thrash(int fd, long mib) {
  const auto* bytes = static_cast<const volatile char*>(write_and_map(fd, mib));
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
  const bool v1 = access("/sys/fs/cgroup/memory", F_OK) == 0;
  Counters cgroup(v1 ? "/sys/fs/cgroup/memory/memory.stat" : "/sys/fs/cgroup/memory.stat");
  if (mlockall(MCL_CURRENT | MCL_FUTURE) != 0) die("mlockall");
  for (;;) {
    meminfo.read();
    cgroup.read();
    const Seconds now = std::chrono::system_clock::now().time_since_epoch();
    const long working_set_bytes =
        v1 ? cgroup.get("\ntotal_rss ") + cgroup.get("\ntotal_cache ") -
                 cgroup.get("\ntotal_inactive_file ")
           : cgroup.get("\nanon ") + cgroup.get("\nfile ") - cgroup.get("\ninactive_file ");
    std::printf("%.3f %ld %ld\n", now.count(), meminfo.get("\nMemAvailable:"),
                meminfo.get("\nMemTotal:") - working_set_bytes / 1024);
    std::this_thread::sleep_for(interval);
  }
}

void say(const std::string& event) {
  const Seconds now = std::chrono::system_clock::now().time_since_epoch();
  std::printf("%.3f %s\n", now.count(), event.c_str());
}

void grow(long mib, double mib_per_second, const std::function<bool()>& enough) {
  const auto start = std::chrono::steady_clock::now();
  for (long done = 1; done <= mib && !enough(); ++done) {
    if (!take_mib()) die("mmap");
    say("grew");
    std::this_thread::sleep_until(start + Seconds(static_cast<double>(done) / mib_per_second));
  }
}

void leave(long mib, double mib_per_second) {
  static Counters meminfo("/proc/meminfo");
  const auto excess_mib = [mib] {
    meminfo.read();
    return meminfo.get("\nMemAvailable:") / 1024 - mib;
  };
  grow(excess_mib() + kLeaveSlackMib, mib_per_second, [&] { return excess_mib() <= 0; });
}

// On a thread of its own, so that a leak goes on during the flush. With no flush the exit is a
// failure, or an evicted Job would count as complete.
void end_on_sigterm(const std::atomic<double>& flush_seconds) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::thread([signals, &flush_seconds] {
    int received = 0;
    sigwait(&signals, &received);
    say("sigterm");
    if (flush_seconds == 0) _exit(kTerminatedStatus);
    std::this_thread::sleep_for(Seconds(flush_seconds));
    say("flushed");
    _exit(0);
  }).detach();
}

std::string host_name() {
  std::array<char, 256> name{};
  if (gethostname(name.data(), name.size() - 1) != 0) die("gethostname");
  return name.data();
}

[[noreturn]] void obey(const std::string& stem) {
  const std::string pipe = stem + ".orders";
  if (dup2(open_file(stem + ".log", O_WRONLY | O_CREAT | O_APPEND), STDOUT_FILENO) < 0) die("dup2");
  if (mkfifo(pipe.c_str(), 0600) != 0 && errno != EEXIST) die(pipe);
  // Open for writing too, so that it does not end when a writer leaves.
  std::fstream orders(pipe, std::ios::in | std::ios::out);
  std::atomic<double> flush_seconds = 0;
  end_on_sigterm(flush_seconds);
  say("started");

  for (std::string line; std::getline(orders, line);) {
    std::istringstream text(line);
    const Arguments words(std::istream_iterator<std::string>(text), {});
    const auto is = [&](const char* verb, size_t operands) {
      return words.size() == operands + 1 && words[0] == verb;
    };
    if (is("take", 2)) {
      grow(static_cast<long>(number(words[1])), number(words[2]), [] { return false; });
    } else if (is("leave", 2)) {
      leave(static_cast<long>(number(words[1])), number(words[2]));
    } else if (is("noise", 0)) {
      fills_with_noise = true;
    } else if (is("flush", 1)) {
      flush_seconds = number(words[1]);
    } else if (is("say", 1)) {
      say(words[1]);
    } else {
      std::fprintf(stderr, "hog: '%s' is not an order\n%s", line.c_str(), kUsage);
      _exit(2);
    }
  }
  die(pipe);
}

}  // namespace

int main(int argc, char** argv) {
  prctl(PR_SET_TIMERSLACK, kTimerSlackNanoseconds);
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
  } else if (is("write", 3)) {
    rewrite(open_file(arguments[1], O_WRONLY | O_CREAT | (arguments[3] == "direct" ? O_DIRECT : 0)),
            static_cast<long>(number(arguments[2])));
  } else if (is("sync", 2)) {
    sync_often(open_file(arguments[1], O_WRONLY | O_CREAT), Seconds(number(arguments[2])));
  } else if (is("watch", 3)) {
    watch(arguments[1], static_cast<long>(number(arguments[2])),
          static_cast<long>(number(arguments[3])));
  } else if (is("open", 1)) {
    hold_files(static_cast<long>(number(arguments[1])));
  } else if (is("send", 2)) {
    send_to_ports(arguments[1], static_cast<long>(number(arguments[2])));
  } else if (is("thrash", 2)) {
    thrash(open_file(arguments[1], O_RDWR | O_CREAT), static_cast<long>(number(arguments[2])));
  } else if (is("lock", 2)) {
    lock(open_file(arguments[1], O_RDWR | O_CREAT), static_cast<long>(number(arguments[2])));
  } else if (is("shutdown", 1)) {
    shut_down(open_file(arguments[1], O_RDONLY));
    return 0;
  } else if (is("sample", 1)) {
    sample(Seconds(number(arguments[1]) / 1000));
  } else if (is("obey", 1)) {
    obey(arguments[1] + "/" + (arguments.size() > 2 ? arguments[2] : host_name()));
  } else if (!is("idle", 0)) {
    std::fputs(kUsage, stderr);
    return 2;
  }
  for (;;) pause();
}
