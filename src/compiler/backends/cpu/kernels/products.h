// The instructions that a register tile multiplies with. Integers, and their int32 sums, travel as the bits of floats.
#pragma once

#include "compiler/backends/cpu/kernels/operations.h"

namespace camber::kernels {

// A vector of weights: floats, words of integers, or pairs of bytes that become pairs of int16.
template <class Stored>
CAMBER_INLINE Vec load_weights(const Stored* from) {
  if constexpr (__is_same(Stored, i32)) {
    return read<kLanes>(reinterpret_cast<const f32*>(from));
  } else if constexpr (__is_same(Stored, i16)) {
    using Pairs = VectorOf<i16, 2 * kLanes>;
    return __builtin_bit_cast(Vec, __builtin_convertvector(read<2 * kLanes>(reinterpret_cast<const i8*>(from)), Pairs));
  } else {
    return load(from);
  }
}

struct FloatProducts {
  CAMBER_INLINE static Vec add(Vec activations, Vec weights, Vec sums) {
    return multiply_add(activations, weights, sums);
  }
};

#ifdef __x86_64__
// The instructions are spelled out so that one kernel can hold both forms, whatever the target. They give equal bits.
template <bool Vnni>
struct X86PairProducts {
  CAMBER_INLINE static Vec add(Vec activations, Vec weights, Vec sums) {
    if constexpr (Vnni && kLanes == 16) {
      asm("vpdpwssd %2, %1, %0" : "+v"(sums) : "v"(activations), "v"(weights));
    } else if constexpr (Vnni && kLanes == 8) {
      asm("%{vex%} vpdpwssd %2, %1, %0" : "+x"(sums) : "x"(activations), "x"(weights));
    } else if constexpr (kLanes >= 8) {
      Vec products;
      asm("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0" : "+v"(sums), "=v"(products) : "v"(activations), "v"(weights));
    } else {
      asm("pmaddwd %2, %1\n\tpaddd %1, %0" : "+&x"(sums), "+x"(activations) : "x"(weights));
    }
    return sums;
  }
};

#if defined(__AVX512VNNI__) || defined(__AVXVNNI__)
using PairProducts = X86PairProducts<true>;
#else
using PairProducts = X86PairProducts<false>;
#endif

// Unsigned bytes times signed ones. The first instruction saturates unless the weights of each pair, if their signs are
// alike, add up to at most 128.
struct Avx2Products {
  CAMBER_INLINE static Vec add(Vec activations, Vec weights, Vec sums) {
    Vec products;
    asm("vpmaddubsw %3, %2, %1\n\tvpmaddwd %4, %1, %1\n\tvpaddd %1, %0, %0"
        : "+x"(sums), "=&x"(products)
        : "x"(activations), "x"(weights), "x"(Mask(0x10001)));
    return sums;
  }
};

// Unsigned bytes times signed ones.
struct VnniProducts {
  CAMBER_INLINE static Vec add(Vec activations, Vec weights, Vec sums) {
#if defined(__AVX512VNNI__)
    asm("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(activations), "v"(weights));
#else
    asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sums) : "x"(activations), "x"(weights));
#endif
    return sums;
  }
};
#else
struct PairProducts {
  CAMBER_INLINE static Vec add(Vec activations, Vec weights, Vec sums) {
    const auto pairs = __builtin_bit_cast(VectorOf<i16, 8>, weights);
    asm("smlal %0.4s, %1.4h, %2.h[0]\n\tsmlal2 %0.4s, %1.8h, %2.h[1]"
        : "+&w"(sums)
        : "w"(__builtin_shufflevector(pairs, pairs, 0, 2, 4, 6, 1, 3, 5, 7)), "x"(activations));
    return sums;
  }
};

// Signed bytes on both sides.
struct DotProducts {
  CAMBER_INLINE static Vec add(Vec activations, Vec weights, Vec sums) {
    asm("sdot %0.4s, %1.16b, %2.4b[0]" : "+w"(sums) : "w"(weights), "w"(activations[0]));
    return sums;
  }
};
#endif

}  // namespace camber::kernels
