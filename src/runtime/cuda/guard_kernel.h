// Looking for NaN in a GPU's memory.
#pragma once

#include "runtime/kernel_dialect.h"

struct alignas(16) CamberWords {
  unsigned of[4];
};

// The first `float_count` of the `count` pieces hold floats, and the rest doubles. `found` is in host memory, and is
// written only if there is a NaN. Without its sign, a NaN's bits are greater than infinity's.
KERNEL camber_find_nan(const CamberWords* pieces, unsigned long long float_count, unsigned long long count,
                       unsigned* found) {
  await_earlier_kernels();
  const unsigned long long index = global_thread_number();
  if (index >= count) return;
  const CamberWords words = pieces[index];
  bool has_nan = false;
  if (index < float_count) {
    for (const unsigned word : words.of) has_nan |= (word & 0x7fffffff) > 0x7f800000;
  } else {
    for (int low = 0; low < 4; low += 2) {
      has_nan |= ((words.of[low + 1] & 0x7fffffffULL) << 32 | words.of[low]) > 0x7ff0000000000000;
    }
  }
  if (has_nan) *found = 1;
}
