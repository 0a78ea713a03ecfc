// Text, however an editor saved it. UTF-16 with its byte-order mark becomes UTF-8, UTF-8 loses its mark, and any other
// bytes stay as they are.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace camber {

class TextDecoder {
 public:
  // Takes a file in pieces, of which the first has the whole mark. Gives nothing for UTF-16 that is not valid.
  std::optional<std::string> decode(std::string_view piece);

  bool is_within_a_character() const { return !pending_.empty(); }

 private:
  bool has_started_ = false;
  std::shared_ptr<void> from_utf16_;
  std::string pending_;
};

// Nothing for UTF-16 that is not valid, or is cut off within a character.
std::optional<std::string> decoded_text(std::string_view bytes);

}  // namespace camber
