// A text file, a line at a time, however it was saved: in UTF-8, UTF-16 with its mark or a code page, and with any line
// end.
#pragma once

#include <cstdint>
#include <fstream>
#include <optional>
#include <string>

#include "base/files.h"
#include "base/text_decoder.h"

namespace camber::replay {

class Lines {
 public:
  explicit Lines(const Path& path);

  // Without its line end. UTF-16 becomes UTF-8, and other bytes stay as they are.
  std::optional<std::string> next();

  // Of the last line given, from 1.
  int64_t number() const { return number_; }

 private:
  bool decode_more();  // false at the end
  int next_byte();     // negative at the end

  std::ifstream file_;
  TextDecoder decoder_;
  std::string text_;
  size_t position_ = 0;  // in that text
  bool after_return_ = false;
  int64_t number_ = 0;
};

// Without the spaces, tabs and no-break spaces around it.
std::string_view trimmed(std::string_view text);

}  // namespace camber::replay
