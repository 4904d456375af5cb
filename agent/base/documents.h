#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "agent/base/json.h"
#include "agent/base/result.h"

namespace barostat {

constexpr int kMaxNesting = 100;
constexpr Bytes kMaxConfigFileSize = mebibytes(1);
constexpr Bytes kMaxManifestFileSize = mebibytes(64);

// Errors read "SOURCE:LINE: cause", and never quote the text, which may hold a secret.

// Strict JSON. Members named in `skipped_keys` are dropped at any depth, and take no memory.
Result<Json> parse_json(std::string_view text, std::string_view source,
                        const std::vector<std::string_view>& skipped_keys = {});
// YAML or JSON as people save it. Empty documents are left out.
Result<std::vector<Json>> parse_documents(std::string_view text, std::string_view source);
// The path "-" is standard input.
Result<std::vector<Json>> read_documents(const std::string& path, Bytes limit);

std::string to_json_text(const Json& value);
std::string to_indented_json_text(const Json& value);
std::string to_yaml_text(const Json& value);

}  // namespace barostat
