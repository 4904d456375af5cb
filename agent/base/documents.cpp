#include "agent/base/documents.h"

#include <unistd.h>

#include "agent/base/files.h"
#include "agent/base/parsers.h"

namespace barostat {

Result<std::vector<Json>> parse_documents(std::string_view text, std::string_view source) {
  const std::string clean = normalize_saved_text(text);
  const std::string_view content = trim(clean);
  if (!content.starts_with('{') && !content.starts_with('[')) return parse_yaml(clean, source);

  // The JSON parser is far quicker, but YAML's flow style starts the same way.
  auto json = parse_json_stream(clean, source);
  if (json) return json;
  auto yaml = parse_yaml(clean, source);
  if (!yaml && trim(content.substr(1)).starts_with('"')) return json;
  return yaml;
}

Result<std::vector<Json>> read_documents(const std::string& path, Bytes limit) {
  const std::string source = path == "-" ? "standard input" : path;
  const auto text = path == "-" ? read_to_end(STDIN_FILENO, source, limit) : read_file(path, limit);
  if (!text) return text.error();
  return parse_documents(*text, source);
}

}  // namespace barostat
