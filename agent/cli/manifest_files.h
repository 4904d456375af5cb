#pragma once

#include <string>
#include <vector>

#include "agent/base/json.h"

namespace barostat::cli {

struct ManifestFile {
  std::string source;
  std::vector<Json> documents;
};

// The value of `flag`: a file, a folder of them, or "-" for standard input. Adds to `notes`
// what it leaves out. Throws InputError.
std::vector<ManifestFile> read_manifest_files(std::string_view flag, const std::string& path,
                                              std::vector<std::string>& notes);

}  // namespace barostat::cli
