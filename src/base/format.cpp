#define FMT_HEADER_ONLY
#include "base/format.h"

#include <fmt/format.h>

#include <array>
#include <bit>
#include <cstdint>
#include <optional>

namespace camber {
namespace {

struct Character {
  uint32_t code;
  size_t length;
};

// Nothing if `text` does not start with well-formed UTF-8.
std::optional<Character> first_character(std::string_view text) {
  if (text.empty()) return std::nullopt;
  const auto lead = static_cast<uint8_t>(text[0]);
  const auto length = static_cast<size_t>(std::countl_one(lead));
  if (length == 0) return Character{lead, 1};
  if (length < 2 || length > 4 || length > text.size()) return std::nullopt;
  uint32_t code = lead & (0x7fU >> length);
  for (const char next : text.substr(1, length - 1)) {
    if ((next & 0xc0) != 0x80) return std::nullopt;
    code = (code << 6) | (next & 0x3f);
  }
  constexpr std::array<uint32_t, 5> kLeastByLength = {0, 0, 0x80, 0x800, 0x10000};
  if (code < kLeastByLength[length] || code > 0x10ffff || (code >= 0xd800 && code < 0xe000)) return std::nullopt;
  return Character{code, length};
}

}  // namespace

std::string formatted_with(fmt::string_view pattern, fmt::format_args arguments) {
  return fmt::vformat(pattern, arguments);
}

bool is_utf8(std::string_view text) {
  while (const std::optional<Character> first = first_character(text)) text.remove_prefix(first->length);
  return text.empty();
}

std::string printable(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const std::optional<Character> first = first_character(text);
    const bool is_plain = first && first->code >= 0x20 && (first->code < 0x7f || first->code >= 0xa0);
    const size_t length = is_plain ? first->length : 1;
    shown += is_plain ? std::string(text.substr(0, length)) : formatted("\\x{:02x}", static_cast<uint8_t>(text[0]));
    text.remove_prefix(length);
  }
  return shown;
}

std::string in_quotes(std::string_view text) { return "'" + printable(text) + "'"; }

}  // namespace camber
