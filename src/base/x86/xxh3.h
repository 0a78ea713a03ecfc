// XXH3 built for wider vectors. Each build is a file of its own that shares no inline function with the rest of the
// program, so the linker cannot pick a wide copy for a processor that lacks the instructions.
#pragma once

#include <cstddef>
#include <cstdint>

namespace camber {

struct Xxh3Hash {
  uint64_t high;
  uint64_t low;
};

Xxh3Hash xxh3_avx2(const void* data, size_t size);
Xxh3Hash xxh3_avx512(const void* data, size_t size);

// `state` is an XXH3_state_t, whose layout is the same in every build.
void xxh3_update_avx2(void* state, const void* data, size_t size);
void xxh3_update_avx512(void* state, const void* data, size_t size);

}  // namespace camber
