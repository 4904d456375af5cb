#pragma once

#include <string>
#include <string_view>

namespace barostat::testing {

// A scratch folder that goes with the object.
class TempDir {
 public:
  TempDir();
  TempDir(const TempDir&) = delete;
  ~TempDir();

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::string path(std::string_view name) const;
  // Makes the folders above it, replaces the file in one step, and returns its path.
  std::string write(std::string_view name, std::string_view content, unsigned mode = 0644) const;
  [[nodiscard]] std::string read(std::string_view name) const;  // empty if it is not there
  void remove(std::string_view name) const;

 private:
  std::string path_;
};

std::string source_path(std::string_view name);  // in the checkout
// In the build folder, or in $BAROSTAT_BUILD_DIR; but "barostat" is $BAROSTAT_PROGRAM, if that is
// set.
std::string built_path(std::string_view name);

}  // namespace barostat::testing
