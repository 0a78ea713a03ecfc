#ifdef __x86_64__
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/x86/xxh3.h"

camber::Xxh3Hash camber::xxh3_avx2(const void* data, size_t size) {
  const XXH128_hash_t hash = XXH3_128bits(data, size);
  return {hash.high64, hash.low64};
}

void camber::xxh3_update_avx2(void* state, const void* data, size_t size) {
  XXH3_128bits_update(static_cast<XXH3_state_t*>(state), data, size);
}
#endif
