#include "base/fingerprint.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <array>

#include "base/format.h"

namespace camber {

Fingerprint Fingerprint::of(std::span<const std::byte> bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {hash.high64, hash.low64};
}

Fingerprint Fingerprint::with(const Fingerprint& more) const {
  const std::array words = {high, low, more.high, more.low};
  return of(std::as_bytes(std::span(words)));
}

std::string Fingerprint::hex() const { return formatted("{:016x}{:016x}", high, low); }

}  // namespace camber
