#include <yaml.h>

#include <memory>

#include "agent/base/documents.h"
#include "agent/base/text.h"
#include "agent/base/utf8.h"

namespace barostat {
namespace {

// Kubernetes reads YAML 1.1, where dates, 0x1f and "no" are not text either.
bool needs_yaml_quotes(const std::string& text) {
  const std::string lower = lower_case(text);
  for (const auto* word : {"true", "false", "yes", "no", "on", "off", "y", "n", "null", "<<"}) {
    if (lower == word) return true;
  }
  return text.empty() || text.find_first_of("0123456789+-.~=") == 0 || printable(text) != text ||
         is_odd_space(first_character(text).code);
}

// `make` is one of the library's event constructors. With valid UTF-8, only memory can run out.
template <class Make, class... Arguments>
void emit_event(yaml_emitter_t& out, Make make, Arguments... arguments) {
  yaml_event_t event;
  if (make(&event, arguments...) == 0 || yaml_emitter_emit(&out, &event) == 0) {
    throw std::bad_alloc();
  }
}

void emit_yaml(yaml_emitter_t& out, const Json& value) {
  if (value.is_array()) {
    emit_event(out, yaml_sequence_start_event_initialize, nullptr, nullptr, 1,
               YAML_BLOCK_SEQUENCE_STYLE);
    for (const auto& item : value.items()) emit_yaml(out, item);
    emit_event(out, yaml_sequence_end_event_initialize);
  } else if (value.is_object()) {
    emit_event(out, yaml_mapping_start_event_initialize, nullptr, nullptr, 1,
               YAML_BLOCK_MAPPING_STYLE);
    for (const auto& member : value.members()) {
      emit_yaml(out, member.key);
      emit_yaml(out, member.value);
    }
    emit_event(out, yaml_mapping_end_event_initialize);
  } else {
    std::string text = value.is_null() ? "~" : valid_utf8(value.text());
    const bool quoted = value.is_string() && needs_yaml_quotes(text);
    emit_event(out, yaml_scalar_event_initialize, nullptr, nullptr,
               reinterpret_cast<yaml_char_t*>(text.data()), static_cast<int>(text.size()), 1, 1,
               quoted ? YAML_DOUBLE_QUOTED_SCALAR_STYLE : YAML_ANY_SCALAR_STYLE);
  }
}

int append_emitted(void* text, unsigned char* bytes, std::size_t size) {
  static_cast<std::string*>(text)->append(reinterpret_cast<const char*>(bytes), size);
  return 1;
}

}  // namespace

std::string to_yaml_text(const Json& value) {
  yaml_emitter_t out;
  if (yaml_emitter_initialize(&out) == 0) throw std::bad_alloc();
  const std::unique_ptr<yaml_emitter_t, void (*)(yaml_emitter_t*)> owner(&out, yaml_emitter_delete);
  std::string text;
  yaml_emitter_set_output(&out, append_emitted, &text);
  yaml_emitter_set_unicode(&out, 1);
  yaml_emitter_set_width(&out, -1);
  emit_event(out, yaml_stream_start_event_initialize, YAML_UTF8_ENCODING);
  emit_event(out, yaml_document_start_event_initialize, nullptr, nullptr, nullptr, 1);
  emit_yaml(out, value);
  emit_event(out, yaml_document_end_event_initialize, 1);
  return text;
}

}  // namespace barostat
