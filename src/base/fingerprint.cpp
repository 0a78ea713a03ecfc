#include "base/fingerprint.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <array>

#include "base/format.h"
#include "base/running_fingerprint.h"
#include "base/x86/xxh3.h"

namespace camber {

Fingerprint Fingerprint::of(std::span<const std::byte> bytes) {
#ifdef __x86_64__
  // Checksums are a good part of a load's time, and a distribution's baseline is SSE2. Short inputs use no vectors.
  if (bytes.size() >= 1024 && __builtin_cpu_supports("avx2")) {
    const auto widest = __builtin_cpu_supports("avx512f") ? xxh3_avx512 : xxh3_avx2;
    const Xxh3Hash hash = widest(bytes.data(), bytes.size());
    return {hash.high, hash.low};
  }
#endif
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {hash.high64, hash.low64};
}

Fingerprint Fingerprint::of_joined(std::span<const SharedBytes> pieces) {
  RunningFingerprint running;
  for (const SharedBytes& piece : pieces) running.add(piece.span());
  return running.result();
}

Fingerprint Fingerprint::with(const Fingerprint& more) const {
  const std::array words = {high, low, more.high, more.low};
  return of(std::as_bytes(std::span(words)));
}

std::string Fingerprint::hex() const { return formatted("{:016x}{:016x}", high, low); }

struct RunningFingerprint::State {
  XXH3_state_t xxh3;
};

RunningFingerprint::RunningFingerprint() : state_(std::make_unique<State>()) { XXH3_128bits_reset(&state_->xxh3); }

RunningFingerprint::~RunningFingerprint() = default;

void RunningFingerprint::add(std::span<const std::byte> bytes) {
  if (bytes.empty()) return;
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) {
    const auto widest = __builtin_cpu_supports("avx512f") ? xxh3_update_avx512 : xxh3_update_avx2;
    return widest(&state_->xxh3, bytes.data(), bytes.size());
  }
#endif
  XXH3_128bits_update(&state_->xxh3, bytes.data(), bytes.size());
}

Fingerprint RunningFingerprint::result() const {
  const XXH128_hash_t hash = XXH3_128bits_digest(&state_->xxh3);
  return {hash.high64, hash.low64};
}

}  // namespace camber
