// A 128-bit XXH3 hash, wide enough to stand for the content that it was taken from.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "base/bytes.h"

namespace camber {

struct Fingerprint {
  uint64_t high = 0;
  uint64_t low = 0;

  static Fingerprint of(std::span<const std::byte> bytes);
  static Fingerprint of_joined(std::span<const SharedBytes> pieces);  // equals of() on the pieces end to end
  Fingerprint with(const Fingerprint& more) const;
  Fingerprint with(int64_t more) const { return with(Fingerprint{0, static_cast<uint64_t>(more)}); }

  std::string hex() const;
  auto operator<=>(const Fingerprint&) const = default;
};

}  // namespace camber
