// Hopper's form of WarpProduct, in which four warps multiply 64 rows by a right operand where it lies in shared memory.
#pragma once

#include "compiler/backends/cuda/kernels/slices.h"

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
namespace camber::kernels {

// Rows of 128 bytes in the 128-byte swizzle, with each eight of them 1,024 bytes after the last.
FUNCTION u64 describe_panel(const u8* start) {
  return (shared_address(start) & 0x3ffff) >> 4 | (1024UL >> 4) << 16 | (1024UL >> 4) << 32 | 1UL << 62;
}

// The instruction names each of its sums. The operands after them are two panels and a left operand in registers.
#define SUMS_1(at) "+f"(sums[at][0]), "+f"(sums[at][1]), "+f"(sums[at][2]), "+f"(sums[at][3])
#define SUMS_2(at) SUMS_1(at), SUMS_1((at) + 1)
#define SUMS_4(at) SUMS_2(at), SUMS_2((at) + 2)
#define SUMS_8(at) SUMS_4(at), SUMS_4((at) + 4)
#define NAMES_2 "%0,%1,%2,%3,%4,%5,%6,%7"
#define NAMES_4 NAMES_2 ",%8,%9,%10,%11,%12,%13,%14,%15"
#define NAMES_6 NAMES_4 ",%16,%17,%18,%19,%20,%21,%22,%23"
#define NAMES_8 NAMES_6 ",%24,%25,%26,%27,%28,%29,%30,%31"
#define NAMES_12 NAMES_8 ",%32,%33,%34,%35,%36,%37,%38,%39,%40,%41,%42,%43,%44,%45,%46,%47"
#define NAMES_16 NAMES_12 ",%48,%49,%50,%51,%52,%53,%54,%55,%56,%57,%58,%59,%60,%61,%62,%63"
#define FROM_PANEL(left, right, a0, a1, a2, a3) "%" #left ", %" #right ", 1, 1, 1, 0, 0;"
#define FROM_REGISTERS(left, right, a0, a1, a2, a3) "{%" #a0 ",%" #a1 ",%" #a2 ",%" #a3 "}, %" #right ", 1, 1, 1, 0;"
#define TRANSPOSING(left, right, a0, a1, a2, a3) "{%" #a0 ",%" #a1 ",%" #a2 ",%" #a3 "}, %" #right ", 1, 1, 1, 1;"
#define MULTIPLY(columns, names, operands, ...)                                                      \
  if constexpr (8 * fragments == (columns))                                                          \
  asm volatile("wgmma.mma_async.sync.aligned.m64n" #columns "k16.f32.f16.f16 {" names "}, " operands \
               : __VA_ARGS__                                                                         \
               : "l"(left), "l"(right), "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]))
#define MULTIPLY_FRAGMENTS(form)                                              \
  MULTIPLY(16, NAMES_2, form(8, 9, 10, 11, 12, 13), SUMS_2(0));               \
  MULTIPLY(32, NAMES_4, form(16, 17, 18, 19, 20, 21), SUMS_4(0));             \
  MULTIPLY(48, NAMES_6, form(24, 25, 26, 27, 28, 29), SUMS_4(0), SUMS_2(4));  \
  MULTIPLY(64, NAMES_8, form(32, 33, 34, 35, 36, 37), SUMS_8(0));             \
  MULTIPLY(96, NAMES_12, form(48, 49, 50, 51, 52, 53), SUMS_8(0), SUMS_4(8)); \
  MULTIPLY(128, NAMES_16, form(64, 65, 66, 67, 68, 69), SUMS_8(0), SUMS_8(8))

struct WarpgroupProduct {
  // The tensor cores read shared memory by another path than the one that wrote it.
  static FUNCTION void publish() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

  template <int fragments>
  static FUNCTION void finish(f32 (&sums)[fragments][4]) {
    asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
    hold(sums);
  }

  template <class Left, class Right, int panel_rows, int, int steps = 4, int fragments>
  static FUNCTION void start(f32 (&all)[1][fragments][4], const u8* rows, const u8* columns) {
    if constexpr (sizeof(Left) == 4) {
      u32 a[steps][4];
#pragma unroll
      for (int step = 0; step < steps; ++step) read_rows<Left, panel_rows>(a[step], rows, step);
      start_from<false>(all[0], a, columns);
    } else {
      auto& sums = all[0];
      open(sums);
#pragma unroll
      for (int step = 0; step < steps; ++step) {
        const u32 a[4] = {};
        const u64 left = describe_panel(rows - thread_number() / 32 % 4 * 16 * 128) + 2 * step;
        const u64 right = describe_panel(columns) + 2 * step;
        MULTIPLY_FRAGMENTS(FROM_PANEL);
      }
      close();
    }
  }

  template <bool transposed, int steps, int fragments>
  static FUNCTION void start_from(f32 (&sums)[fragments][4], const u32 (&held)[steps][4], const u8* columns) {
    open(sums);
#pragma unroll
    for (int step = 0; step < steps; ++step) {
      const auto& a = held[step];
      const u64 left = 0;
      const u64 right = describe_panel(columns) + step * (transposed ? 128 : 2);
      if constexpr (transposed) {
        MULTIPLY_FRAGMENTS(TRANSPOSING);
      } else {
        MULTIPLY_FRAGMENTS(FROM_REGISTERS);
      }
    }
    close();
  }

  template <int fragments>
  static FUNCTION void open(f32 (&sums)[fragments][4]) {
    hold(sums);
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
  }

  static FUNCTION void close() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

  // Keeps the compiler from moving any use of the sums to where the tensor cores have them.
  template <int fragments>
  static FUNCTION void hold(f32 (&sums)[fragments][4]) {
#pragma unroll
    for (int at = 0; at < 4 * fragments; ++at) asm volatile("" : "+f"(sums[at / 4][at % 4])::"memory");
  }
};

}  // namespace camber::kernels
#endif
