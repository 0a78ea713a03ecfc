#define FMT_HEADER_ONLY
#include "base/format.h"

#include <fmt/format.h>

namespace camber {

std::string formatted_with(fmt::string_view pattern, fmt::format_args arguments) {
  return fmt::vformat(pattern, arguments);
}

std::string printable(std::string_view text) {
  std::string shown;
  for (const char letter : text) {
    const auto code = static_cast<unsigned char>(letter);
    if (code < 0x20 || code == 0x7f) {
      shown += formatted("\\x{:02x}", code);
    } else {
      shown += letter;
    }
  }
  return shown;
}

std::string in_quotes(std::string_view text) { return "'" + printable(text) + "'"; }

}  // namespace camber
