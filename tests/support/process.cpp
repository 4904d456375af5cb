#include "tests/support/process.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <stdexcept>

#include "agent/base/files.h"
#include "agent/base/text.h"
#include "tests/support/wait.h"

namespace barostat::testing {
namespace {

std::vector<char*> c_strings(Arguments& strings) {
  std::vector<char*> pointers;
  for (auto& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

Arguments environment_with(const Arguments& additions) {
  Arguments entries;
  for (char** entry = environ; *entry != nullptr; ++entry) entries.emplace_back(*entry);
  const auto drop = [&](const std::string& prefix) {
    std::erase_if(entries, [&](const std::string& entry) { return entry.starts_with(prefix); });
  };
  // No test may reach the cluster or the service manager of whoever runs it.
  for (const auto* prefix : {"KUBECONFIG=", "KUBERNETES_SERVICE_", "NOTIFY_SOCKET="}) drop(prefix);
  for (const auto& addition : additions) {
    drop(addition.substr(0, addition.find('=') + 1));
    entries.push_back(addition);
  }
  return entries;
}

}  // namespace

Arguments operator+(Arguments first, const Arguments& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Process::Process(const Arguments& command, const std::string& input, const Arguments& environment) {
  Arguments words = command;
  Arguments entries = environment_with(Arguments{"HOME=" + files_.path()} + environment);
  const auto argv = c_strings(words);
  const auto envp = c_strings(entries);
  const Fd in(::open(files_.write("in", input).c_str(), O_RDONLY | O_CLOEXEC));
  const Fd out(::open(files_.write("out", "").c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
  const Fd err(::open(files_.write("err", "").c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
  pid_ = ::fork();
  if (pid_ < 0) throw std::runtime_error(errno_error("fork").message);
  if (pid_ > 0) return;
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  ::dup2(in.get(), STDIN_FILENO);
  ::dup2(out.get(), STDOUT_FILENO);
  ::dup2(err.get(), STDERR_FILENO);
  ::execvpe(argv[0], argv.data(), envp.data());
  ::_exit(127);
}

Process::~Process() {
  if (status_) return;
  ::kill(pid_, SIGKILL);
  ::waitpid(pid_, nullptr, 0);
}

void Process::signal(int number) const {
  if (!status_) ::kill(pid_, number);
}

bool Process::running() {
  int status = 0;
  if (!status_ && ::waitpid(pid_, &status, WNOHANG) == pid_) {
    status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
  return !status_;
}

int Process::wait() {
  if (!eventually([this] { return !running(); }, 5min)) {
    throw std::runtime_error("a child process did not end: " + err());
  }
  return status_.value();
}

std::string Process::out() const { return files_.read("out"); }
std::string Process::err() const { return files_.read("err"); }

Outcome run_program(const Arguments& command, const std::string& input,
                    const Arguments& environment) {
  Process process(command, input, environment);
  const int status = process.wait();
  return {status, process.out(), process.err()};
}

Outcome run_barostat(const Arguments& arguments, const std::string& input,
                     const Arguments& environment) {
  return run_program(Arguments{built_path("barostat")} + arguments, input, environment);
}

bool on_path(const std::string& program) {
  const char* path = std::getenv("PATH");
  for (const auto folder : split(path != nullptr ? path : "", ':')) {
    if (::access(join_path(folder, program).c_str(), X_OK) == 0) return true;
  }
  return false;
}

}  // namespace barostat::testing
