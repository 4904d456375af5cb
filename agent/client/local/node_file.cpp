#include "agent/client/local/node_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdlib>
#include <thread>

#include "agent/base/clock.h"
#include "agent/base/documents.h"
#include "agent/base/text.h"
#include "agent/client/local/stored_documents.h"

namespace barostat::client {
namespace {

struct StoredNode {
  Json document;
  Node node;
};

ApiError node_file_failure(const Error& error) {
  return {error.system_code == 0 ? Failure::BadReply : Failure::Unreachable, error.message};
}

Result<StoredNode> parse_stored_node(const std::string& text, const std::string& path) {
  auto documents = parse_stored_documents(text, path);
  if (!documents) return documents.error();
  if (documents->size() != 1 || !documents->front().is_object() ||
      (documents->front().has("kind") && documents->front()["kind"].text() != "Node")) {
    return Error{printable(path) +
                 ":1: this is not one Node; mend it, or delete it to get a new one"};
  }
  auto node = node_from_json(documents->front(), path);
  if (!node) return node.error();
  // Not a number, which would pass for one that counts up.
  node->resource_version = "hash-" + std::to_string(std::hash<std::string>{}(text));
  return StoredNode{std::move(documents->front()), std::move(*node)};
}

Result<StoredNode> read_stored_node(const std::string& path) {
  const auto text = read_file(path, kMaxConfigFileSize);
  if (!text) return text.error();
  return parse_stored_node(*text, path);
}

Json new_local_node(const std::string& name) {
  Json node = Json::object({{"apiVersion", "v1"}, {"kind", "Node"}});
  node.at("metadata") =
      Json::object({{"name", name}, {"labels", Json::object({{"kubernetes.io/hostname", name}})}});
  node.at("spec") = Json::object();
  node.at("status").at("conditions") =
      Json::array({Json::object({{"type", "Ready"}, {"status", "True"}})});
  return node;
}

// Half a file may be good YAML. The kernel grants a read lease only if nobody has it open to write.
bool is_being_written(const std::string& path) {
  const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  // A writer who comes during the lease sends a signal. SIGIO would end us; this one is ignored.
  if (fcntl(file.get(), F_SETSIG, SIGURG) != 0) return false;
  if (fcntl(file.get(), F_SETLEASE, F_RDLCK) != 0) return errno == EAGAIN;
  fcntl(file.get(), F_SETLEASE, F_UNLCK);
  return false;
}

// Keeps a symlink a symlink, and the file's mode.
Result<Done> rewrite_node_file(const std::string& path, const std::string& text) {
  const auto target = real_path(path);
  if (!target) return target.error();
  struct stat status {};
  if (stat(target->c_str(), &status) != 0) return errno_error(path);
  return replace_file(*target, text, status.st_mode & 0777U);
}

}  // namespace

NodeFile::NodeFile(std::string folder)
    : folder_(std::move(folder)), path_(join_path(folder_, "node.yaml")) {}

Result<Node> NodeFile::peek() const {
  auto stored = read_stored_node(path_);
  if (!stored) return stored.error();
  return std::move(stored->node);
}

ApiResult<Node> NodeFile::read(const std::string& name) const {
  if (!path_exists(path_)) {
    const auto lock = lock_local_folder(folder_);
    if (!lock) return node_file_failure(lock.error());
    if (!path_exists(path_)) {
      const auto made = replace_file(path_, to_yaml_text(new_local_node(name)));
      if (!made) return node_file_failure(made.error());
    }
  }
  auto node = peek();
  if (!node) return node_file_failure(node.error());
  return std::move(*node);
}

ApiResult<Node> NodeFile::update(const std::string& name, const std::string& resource_version,
                                 bool dry_run, const Edit& edit) const {
  if (auto present = read(name); !present) return present;
  const auto lock = lock_local_folder(folder_);
  if (!lock) return node_file_failure(lock.error());
  const auto before = read_stored_node(path_);
  if (!before) return node_file_failure(before.error());
  const ApiError conflict{Failure::Conflict, printable(path_) + " has changed since it was read"};
  if (!resource_version.empty() && resource_version != before->node.resource_version)
    return conflict;

  Json document = before->document;
  edit(document, before->node);
  if (document == before->document) return before->node;
  const std::string text = to_yaml_text(document);
  auto after = parse_stored_node(text, path_);
  if (!after) return ApiError{Failure::Invalid, after.error().message};
  if (dry_run) {
    after->node.resource_version = before->node.resource_version;
    return std::move(after->node);
  }
  if (is_being_written(path_)) {
    return ApiError{Failure::Unreachable,
                    printable(path_) + " is being written by another program"};
  }
  // Editors take no lock, so look once more.
  if (const auto now = peek(); !now || now->resource_version != before->node.resource_version) {
    return conflict;
  }
  if (const auto written = rewrite_node_file(path_, text); !written) {
    return node_file_failure(written.error());
  }
  return std::move(after->node);
}

Result<Fd> lock_local_folder(const std::string& folder) {
  if (const auto made = make_folders(folder); !made) return made.error();
  Fd lock(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!lock) return errno_error(folder);
  const Instant until = monotonic_now() + 5s;
  while (flock(lock.get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK || monotonic_now() > until) return errno_error("locking " + folder);
    std::this_thread::sleep_for(1ms);
  }
  return lock;
}

}  // namespace barostat::client
