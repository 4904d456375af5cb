#include "tests/support/temp_dir.h"

#include <cstdlib>
#include <filesystem>

#include "agent/base/files.h"

namespace barostat::testing {

TempDir::TempDir() : path_(std::filesystem::temp_directory_path() / "barostat-XXXXXX") {
  if (::mkdtemp(path_.data()) == nullptr) throw std::runtime_error(errno_error(path_).message);
}

TempDir::~TempDir() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string TempDir::path(std::string_view name) const { return join_path(path_, name); }

std::string TempDir::write(std::string_view name, std::string_view content, unsigned mode) const {
  std::string file = path(name);
  make_folders(parent_folder(file)).or_throw();
  replace_file(file, content, mode).or_throw();
  return file;
}

std::string TempDir::read(std::string_view name) const {
  auto content = read_file(path(name), gibibytes(1));
  return content ? std::move(*content) : "";
}

void TempDir::remove(std::string_view name) const { std::filesystem::remove_all(path(name)); }

std::string source_path(std::string_view name) { return join_path(BAROSTAT_SOURCE_DIR, name); }

std::string built_path(std::string_view name) {
  const char* packaged = std::getenv("BAROSTAT_PROGRAM");
  if (name == "barostat" && packaged != nullptr) return packaged;
  if (const char* folder = std::getenv("BAROSTAT_BUILD_DIR")) return join_path(folder, name);
  const auto tests_folder = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  return join_path(tests_folder.parent_path().string(), name);
}

}  // namespace barostat::testing
