#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace barostat {

// Cuts a stream into lines, wherever its pieces happen to end. Holds at most one line.
class LineSplitter {
 public:
  explicit LineSplitter(std::size_t max_line_bytes) : max_line_bytes_(max_line_bytes) {}

  // Calls on_line(std::string_view) for each line that `bytes` completes, without its newline.
  // False, from then on, once a line is past the limit.
  template <class OnLine>
  bool feed(std::string_view bytes, const OnLine& on_line) {
    while (!overflowed_ && !bytes.empty()) {
      const std::size_t end = bytes.find('\n');
      const std::string_view piece = bytes.substr(0, end);
      overflowed_ = unfinished_.size() + piece.size() > max_line_bytes_;
      if (overflowed_) break;
      unfinished_ += piece;
      if (end == std::string_view::npos) break;
      // Moved out, so that one long line does not keep its memory for the life of the stream.
      std::string line;
      line.swap(unfinished_);
      on_line(std::string_view(line));
      bytes.remove_prefix(end + 1);
    }
    return !overflowed_;
  }

  // What came after the last newline.
  [[nodiscard]] std::string_view unfinished() const { return unfinished_; }

 private:
  std::size_t max_line_bytes_;
  std::string unfinished_;
  bool overflowed_ = false;
};

}  // namespace barostat
