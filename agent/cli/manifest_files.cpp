#include "agent/cli/manifest_files.h"

#include <fmt/core.h>

#include <cerrno>

#include "agent/base/documents.h"
#include "agent/base/files.h"
#include "agent/base/text.h"

namespace barostat::cli {
namespace {

// As `kubectl -f` does, a folder stands for the manifests directly in it.
std::vector<std::string> manifest_files_at(const std::string& path,
                                           std::vector<std::string>& notes) {
  if (path == "-" || !is_folder(path)) return {path};
  std::vector<std::string> files;
  for (const std::string& name : list_folder(path).or_throw()) {
    if (name == "kustomization.yaml" || name == "kustomization.yml") {
      notes.push_back(printable(
          fmt::format("{} is not applied, as with `kubectl -f`; to apply it, pipe in `kubectl "
                      "kustomize {}`",
                      join_path(path, name), path)));
    } else if (name.ends_with(".yaml") || name.ends_with(".yml") || name.ends_with(".json")) {
      files.push_back(join_path(path, name));
    }
  }
  return files;
}

}  // namespace

std::vector<ManifestFile> read_manifest_files(std::string_view flag, const std::string& path,
                                              std::vector<std::string>& notes) {
  std::vector<ManifestFile> files;
  for (const std::string& file : manifest_files_at(path, notes)) {
    auto documents = read_documents(file, kMaxManifestFileSize);
    if (!documents && documents.error().system_code == ENOENT) {
      throw InputError(
          fmt::format("{} {}; give a YAML or JSON file, a folder of them, or - for standard input",
                      flag, documents.error().message));
    }
    files.push_back({file == "-" ? "standard input" : file, std::move(documents).or_throw()});
  }
  return files;
}

}  // namespace barostat::cli
