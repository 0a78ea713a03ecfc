// The types and functions that generated HIP is written in. There is no ROCm, so it has only clang's builtins.
#pragma once

#define KERNEL(threads) extern "C" __attribute__((global, amdgpu_flat_work_group_size(threads, threads))) void
#define FUNCTION static inline __attribute__((device, always_inline))

#include "compiler/backends/amd/kernels/elementary.h"

namespace camber::kernels {

using i8 = __INT8_TYPE__;
using u8 = __UINT8_TYPE__;
using i16 = __INT16_TYPE__;
using u16 = __UINT16_TYPE__;
using i32 = __INT32_TYPE__;
using u32 = __UINT32_TYPE__;
using i64 = __INT64_TYPE__;
using u64 = __UINT64_TYPE__;
using f16 = _Float16;

template <class T, int count>
using Vector = T __attribute__((ext_vector_type(count)));

// Gives zeros unless `wanted`, and then `address` may point anywhere.
template <int count, class T>
FUNCTION Vector<T, count> load(const T* address, bool wanted = true) {
  return wanted ? *reinterpret_cast<const Vector<T, count>*>(address) : Vector<T, count>{};
}

template <class T>
FUNCTION void store(T* address, auto... values) {
  *reinterpret_cast<Vector<T, sizeof...(values)>*>(address) = Vector<T, sizeof...(values)>{static_cast<T>(values)...};
}

FUNCTION f16 narrow(f32 value) { return static_cast<f16>(value); }
FUNCTION f32 reciprocal(f32 value) { return __builtin_amdgcn_rcpf(value); }
FUNCTION f32 multiply_add(f32 a, f32 b, f32 sum) { return fma(a, b, sum); }
FUNCTION auto clamp(auto value, auto least, auto most) {
  return __builtin_elementwise_max(least, __builtin_elementwise_min(value, most));
}

FUNCTION void sync_block() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

FUNCTION int lane_number() { return __builtin_amdgcn_workitem_id_x() % 32; }

// What the lane whose number differs in the bits of `distance` gives. The whole wave must call it.
FUNCTION f32 exchange(f32 value, int distance) {
  return __builtin_bit_cast(
      f32, __builtin_amdgcn_ds_bpermute(4 * (lane_number() ^ distance), __builtin_bit_cast(int, value)));
}

// WMMA adds the product of two 16x16 tiles of float16 to a wave's sums. The lanes n and n + 16 give it line n of each
// operand, and hold eight each of the sums in column n. RDNA 4 gives each of them half of the line, and RDNA 3 all of
// it.
using Sums = Vector<f32, 8>;

#ifdef __GFX12__
using Fragment = Vector<f16, 8>;

FUNCTION Fragment load_fragment(const f16* line) { return load<8>(line + lane_number() / 16 * 8); }
FUNCTION int row_of_sum(int sum) { return lane_number() / 16 * 8 + sum; }
FUNCTION Sums multiply_tiles(Fragment a, Fragment b, Sums sums) {
  return __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(a, b, sums);
}
#else
using Fragment = Vector<f16, 16>;

FUNCTION Fragment load_fragment(const f16* line) {
  Fragment fragment;
  fragment.lo = load<8>(line);
  fragment.hi = load<8>(line + 8);
  return fragment;
}
FUNCTION int row_of_sum(int sum) { return 2 * sum + lane_number() / 16; }
FUNCTION Sums multiply_tiles(Fragment a, Fragment b, Sums sums) {
  return __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(a, b, sums);
}
#endif

}  // namespace camber::kernels
