// The emulator's "cubin" is a shared object for the host. Its "PTX" is the same, spelled out after a usual heading.
#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>

namespace camber::emulator {

// 13.99, as cuDriverGetVersion spells it. No real release has it, so cached kernels of the two kinds never mix.
constexpr int kToolkitVersion = 13990;

constexpr std::string_view kObjectLabel = "// emulated: ";

inline std::string to_ptx(std::string_view object, int architecture) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text = ".version 9.99\n.target sm_" + std::to_string(architecture) + "\n.address_size 64\n";
  text += kObjectLabel;
  for (const unsigned char byte : object) text.append({kDigits[byte / 16], kDigits[byte % 16]});
  return text;
}

inline std::optional<std::string> from_ptx(std::string_view text) {
  const size_t label = text.find(kObjectLabel);
  if (label == std::string_view::npos) return std::nullopt;
  std::string object;
  for (size_t at = label + kObjectLabel.size(); at + 2 <= text.size(); at += 2) {
    unsigned char byte = 0;
    std::from_chars(&text[at], &text[at] + 2, byte, 16);
    object += static_cast<char>(byte);
  }
  return object;
}

}  // namespace camber::emulator
