// Text formatting. fmt's implementation is compiled once, in format.cpp, so nothing links to libfmt.
#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

namespace camber {

std::string formatted_with(fmt::string_view pattern, fmt::format_args arguments);

template <class... Args>
std::string formatted(fmt::format_string<Args...> pattern, Args&&... arguments) {
  return formatted_with(pattern, fmt::make_format_args(arguments...));
}

template <class Range, class Describe>
std::string joined(const Range& items, std::string_view separator, const Describe& describe) {
  std::string text;
  std::string_view before;
  for (const auto& item : items) {
    text.append(before).append(describe(item));
    before = separator;
  }
  return text;
}

template <class Range>
std::string joined(const Range& items, std::string_view separator = ", ") {
  return joined(items, separator, [](const auto& item) { return formatted("{}", item); });
}

// Strictly: no overlong form, surrogate or code point past U+10FFFF.
bool is_utf8(std::string_view text);

// A user's text with control characters and stray bytes escaped, so that it cannot disturb a terminal.
std::string printable(std::string_view text);

// A user's text as messages show it: printable, in single quotes.
std::string in_quotes(std::string_view text);

}  // namespace camber
