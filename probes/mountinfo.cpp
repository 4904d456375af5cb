#include "probes/mountinfo.h"

#include <algorithm>

#include "agent/base/text.h"

namespace barostat::probes {
namespace {

// The kernel writes a space, a newline, a backslash or an option's comma as in \040.
std::string without_octal_escapes(std::string_view text) {
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::string_view digits = text.substr(at + 1, 3);
    if (text[at] == '\\' && digits.size() == 3 &&
        digits.find_first_not_of("01234567") == std::string_view::npos) {
      plain += static_cast<char>((digits[0] - '0') * 64 + (digits[1] - '0') * 8 + digits[2] - '0');
      at += digits.size();
    } else {
      plain += text[at];
    }
  }
  return plain;
}

}  // namespace

std::optional<Mount> parse_mount(std::string_view line) {
  // ID PARENT DEVICE ROOT MOUNT_POINT OPTIONS [TAG...] - TYPE SOURCE FILESYSTEM_OPTIONS
  constexpr int kFieldsBeforeTags = 6;
  const auto fields = split(line, ' ');
  if (fields.size() < kFieldsBeforeTags) return std::nullopt;
  const auto dash = std::find(fields.begin() + kFieldsBeforeTags, fields.end(), "-");
  const auto id = parse_integer(fields[0]);
  if (!id || fields.end() - dash < 4 || !fields[4].starts_with('/')) return std::nullopt;

  Mount mount{.id = *id,
              .device = std::string(fields[2]),
              .root = without_octal_escapes(fields[3]),
              .mount_point = without_octal_escapes(fields[4]),
              .type = std::string(dash[1]),
              .mount_read_only = fields[5] == "ro" || fields[5].starts_with("ro,"),
              .source = without_octal_escapes(dash[2])};
  constexpr std::string_view kUpperDir = "upperdir=";
  for (const std::string_view option : split(dash[3], ',')) {
    // Newer kernels leave ext4 marked rw after an error, and add emergency_ro.
    if (option == "ro" || option == "emergency_ro") mount.filesystem_read_only = true;
    if (option == "shutdown") mount.shut_down = true;
    if (mount.type == "overlay" && option.starts_with(kUpperDir)) {
      mount.upper_dir = without_octal_escapes(option.substr(kUpperDir.size()));
    }
  }
  return mount;
}

bool covers(const Mount& mount, std::string_view path) {
  const std::string& top = mount.mount_point;
  return path.starts_with(top) &&
         (top == "/" || path.size() == top.size() || path[top.size()] == '/');
}

}  // namespace barostat::probes
