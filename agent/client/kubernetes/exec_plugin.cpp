#include "agent/client/kubernetes/exec_plugin.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "agent/base/clock.h"
#include "agent/base/documents.h"
#include "agent/base/text.h"

namespace barostat::client {
namespace {

Json exec_info(const ExecPlugin& plugin, const Access& access) {
  Json spec = Json::object({{"interactive", false}});
  if (plugin.wants_cluster_info) {
    spec.at("cluster") =
        Json::object({{"server", access.endpoint.server.text()},
                      {"tls-server-name", access.endpoint.tls_server_name},
                      {"insecure-skip-tls-verify", !access.endpoint.verify_tls},
                      {"certificate-authority-data", encode_base64(access.authority_pem)},
                      {"proxy-url", access.endpoint.proxy_url},
                      {"config", plugin.cluster_config}});
  }
  return Json::object(
      {{"apiVersion", plugin.api_version}, {"kind", "ExecCredential"}, {"spec", spec}});
}

std::vector<std::string> plugin_environment(const ExecPlugin& plugin, const Access& access) {
  std::vector<std::string> variables;
  const auto set = [&](const std::string& variable) {
    const std::string name = variable.substr(0, variable.find('=')) + "=";
    std::erase_if(variables, [&](const std::string& old) { return old.starts_with(name); });
    variables.push_back(variable);
  };
  for (char** inherited = environ; *inherited != nullptr; ++inherited) set(*inherited);
  for (const std::string& variable : plugin.environment) set(variable);
  set("KUBERNETES_EXEC_INFO=" + to_json_text(exec_info(plugin, access)));
  return variables;
}

std::vector<char*> spawn_list(std::vector<std::string>& texts) {
  std::vector<char*> pointers(texts.size() + 1, nullptr);
  for (std::size_t i = 0; i < texts.size(); ++i) pointers[i] = texts[i].data();
  return pointers;
}

// In a process group of its own, and without the daemon's blocked signals.
Result<pid_t> spawn_plugin(std::vector<std::string> command, std::vector<std::string> environment,
                           const Fd& output) {
  // posix_spawn may leave this to the child, which can only exit 127.
  if (command.front().find('/') != std::string::npos &&
      access(command.front().c_str(), X_OK) != 0) {
    return errno_error("cannot be run");
  }
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, output.get(), STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  // What it writes there would land in the journal, and may hold a secret.
  posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  // libcurl does not mark its sockets close-on-exec.
  posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigaddset(&signals, SIGPIPE);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);
  pid_t pid = 0;
  const int code = posix_spawnp(&pid, command.front().c_str(), &files, &attributes,
                                spawn_list(command).data(), spawn_list(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  errno = code;
  if (code != 0) return errno_error("cannot be run");
  return pid;
}

Result<std::string> collect_plugin_output(pid_t pid, const Fd& pipe, Duration deadline,
                                          const StopSignal& stop) {
  const Instant until = monotonic_now() + deadline;
  std::string output;
  const auto too_long = [&] { return Bytes(std::ssize(output)) > kMaxConfigFileSize; };
  int status = 0;
  for (bool ended = false; !ended;) {
    ended = waitpid(pid, &status, WNOHANG) != 0;
    std::array<char, 4096> buffer{};
    ssize_t length = 0;
    while (!too_long() && (length = read(pipe.get(), buffer.data(), buffer.size())) > 0) {
      output.append(buffer.data(), length);
    }
    if (ended) break;
    if (too_long() || stop.raised() || monotonic_now() >= until) {
      kill(-pid, SIGKILL);
      waitpid(pid, &status, 0);
      return Error{too_long() ? "printed more than " + format_bytes(kMaxConfigFileSize)
                              : "gave no answer within " + format_duration(deadline)};
    }
    const bool closed = length == 0;
    stop.wait(closed ? 2ms : 50ms, closed ? -1 : pipe.get());
  }
  if (WIFSIGNALED(status)) return Error{fmt::format("was ended by signal {}", WTERMSIG(status))};
  if (status != 0) return Error{fmt::format("exited with status {}", WEXITSTATUS(status))};
  return output;
}

Result<PluginLogin> parse_exec_credential(const std::string& output, const ExecPlugin& plugin) {
  const auto documents = parse_documents(output, "output");
  const Json reply = documents && !documents->empty() ? documents->front() : Json();
  if (reply["kind"].text() != "ExecCredential" ||
      reply["apiVersion"].text() != plugin.api_version) {
    return Error{"printed no ExecCredential of " + plugin.api_version};
  }
  const Json& status = reply["status"];
  Login login{status["clientCertificateData"].text(), status["clientKeyData"].text()};
  if (login != Login{}) {
    const auto subject = check_key_pair(login.certificate_pem, login.key_pem);
    if (!subject) return subject.error();
    login.subject = *subject;
  }
  const std::string token(trim(status["token"].text()));
  if (!token.empty() && fits_header(token)) login.authorization = "Bearer " + token;
  if (login == Login{}) return Error{"gave neither a token nor a certificate"};
  return PluginLogin{login, parse_timestamp(status["expirationTimestamp"].text())};
}

Result<PluginLogin> ask_plugin(const ExecPlugin& plugin, const Access& access, Duration deadline,
                               const StopSignal& stop) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return errno_error("cannot be run");
  const Fd from_plugin(ends[0]);
  const auto pid = spawn_plugin(plugin.command, plugin_environment(plugin, access), Fd(ends[1]));
  if (!pid) return pid.error();
  fcntl(from_plugin.get(), F_SETFL, O_NONBLOCK);
  const auto output = collect_plugin_output(*pid, from_plugin, deadline, stop);
  if (!output) return output.error();
  return parse_exec_credential(*output, plugin);
}

}  // namespace

Result<PluginLogin> run_exec_plugin(const ExecPlugin& plugin, const Access& access,
                                    Duration deadline, const StopSignal& stop) {
  auto login = ask_plugin(plugin, access, deadline, stop);
  if (login) return login;
  std::string remedy = "run it by hand to see why";
  if (login.error().system_code == ENOENT) {
    remedy = plugin.install_hint.empty() ? "install it" : printable(plugin.install_hint);
  }
  return Error{fmt::format("credential plugin {}: {}; {}", in_quotes(plugin.command.front()),
                           login.error().message, remedy)};
}

}  // namespace barostat::client
