// Hopper's matrix instructions, by which four warps multiply operands that lie in shared memory.
#pragma once

#include "compiler/backends/cuda/kernels/cuda_prelude.h"

namespace camber::kernels {

// Rows of 128 bytes in the 128-byte swizzle, with each eight of them 1,024 bytes after the last.
FUNCTION u64 describe_panel(const u8* start) {
  return shared_address(start) >> 4 | 1UL << 16 | (1024UL >> 4) << 32 | 1UL << 62;
}

#define SUMS_1(at) "+f"(sums[at][0]), "+f"(sums[at][1]), "+f"(sums[at][2]), "+f"(sums[at][3])
#define SUMS_2(at) SUMS_1(at), SUMS_1((at) + 1)
#define SUMS_4(at) SUMS_2(at), SUMS_2((at) + 2)
#define SUMS_8(at) SUMS_4(at), SUMS_4((at) + 4)
#define SUMS_16(at) SUMS_8(at), SUMS_8((at) + 8)
#define NAMES_2 "%2,%3,%4,%5,%6,%7,%8,%9"
#define NAMES_4 NAMES_2 ",%10,%11,%12,%13,%14,%15,%16,%17"
#define NAMES_8 NAMES_4 ",%18,%19,%20,%21,%22,%23,%24,%25,%26,%27,%28,%29,%30,%31,%32,%33"
#define NAMES_12 NAMES_8 ",%34,%35,%36,%37,%38,%39,%40,%41,%42,%43,%44,%45,%46,%47,%48,%49"
#define NAMES_16 NAMES_12 ",%50,%51,%52,%53,%54,%55,%56,%57,%58,%59,%60,%61,%62,%63,%64,%65"
#define MULTIPLY(shape, names, ...)                                                                   \
  asm volatile("wgmma.mma_async.sync.aligned." shape ".f32.f16.f16 {" names "}, %0, %1, 1, 1, 1, 0, 0;" \
               : "+l"(left), "+l"(right), __VA_ARGS__)

// Starts to add the product of 64 rows and 16 terms. Each warp has 16 rows of the sums, laid out as for mma.
template <int fragments>
FUNCTION void start_product(f32 (&sums)[fragments][4], u64 left, u64 right) {
  if constexpr (fragments == 2) MULTIPLY("m64n16k16", NAMES_2, SUMS_2(0));
  if constexpr (fragments == 4) MULTIPLY("m64n32k16", NAMES_4, SUMS_4(0));
  if constexpr (fragments == 8) MULTIPLY("m64n64k16", NAMES_8, SUMS_8(0));
  if constexpr (fragments == 12) MULTIPLY("m64n96k16", NAMES_12, SUMS_8(0), SUMS_4(8));
  if constexpr (fragments == 16) MULTIPLY("m64n128k16", NAMES_16, SUMS_16(0));
}

template <int row_fragments, int column_fragments>
struct WarpgroupProduct {
  static_assert(row_fragments == 1);
  f32 sums[1][column_fragments][4] = {};

  // The tensor cores read shared memory by another path than the one that wrote it.
  FUNCTION void publish() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

  FUNCTION void start(const u8* left, const u8* right) {
    const u64 rows = describe_panel(left - thread_number() / 32 % 4 * 16 * 128);
    const u64 columns = describe_panel(right);
    hold_sums();
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
    for (int step = 0; step < 4; ++step) start_product(sums[0], rows + 2 * step, columns + 2 * step);
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
  }

  FUNCTION void finish() {
    asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
    hold_sums();
  }

  // Keeps the compiler from moving any use of the sums to where the tensor cores have them.
  FUNCTION void hold_sums() {
#pragma unroll
    for (int at = 0; at < column_fragments; ++at) asm volatile("" : SUMS_1(at)::"memory");
  }
};

}  // namespace camber::kernels
