#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace barostat::config {

struct Choices;

// One flag, or one line of a config file.
struct Assignment {
  std::string key;
  std::string value;
  std::string file;  // empty for a flag
  int line = 0;
  bool from_cluster = false;

  [[nodiscard]] std::string place() const;
};

// A setting: at once a flag, a key of the config file and a line of help.
struct Key {
  std::string_view name;
  std::string_view value_name;
  std::string_view help;
  void (*apply)(Choices&, const Assignment&);
};

const std::vector<Key>& all_keys();
// Only these may come from the cluster. None is a path, an address, a credential or a client.
bool is_about_decisions(std::string_view key);

// Throws InputError, which names the place.
void assign(Choices& choices, const Assignment& assignment);

}  // namespace barostat::config
