// Stands in for compiler/backends/cuda/kernels/ptx.h, function for function.
#pragma once

#define KERNEL extern "C" void
#define FUNCTION inline

inline int thread_number() { return static_cast<int>(emulated_machine->thread); }
inline int block_number() { return static_cast<int>(emulated_machine->block); }
inline void sync_block(int line = __builtin_LINE()) { emulated_machine->meet_block(line); }
inline char* shared_memory() { return emulated_machine->shared_memory; }

inline void start_next_kernel() {}
inline void await_earlier_kernels() { emulated_machine->has_awaited = true; }
inline void prefetch_line(const void*) {}

inline float widen(unsigned short bits) { return static_cast<float>(__builtin_bit_cast(_Float16, bits)); }
inline unsigned short narrow(float value) { return __builtin_bit_cast(unsigned short, static_cast<_Float16>(value)); }

namespace camber::emulator {

struct Fragments {
  float* sums;
  unsigned a[4];
  unsigned b[2];
};

// The PTX manual's layout for mma.m16n8k16. Lane 4g + t holds pairs that start at 2t: along rows g and g + 8 of A and
// of the sums, and down column g of B. The later registers of A and B hold the same, 8 deeper.
__attribute__((no_sanitize("alignment"))) inline void multiply_fragments(void* const (&lanes)[kWarpSize]) {
  using Row = float __attribute__((vector_size(8 * sizeof(float))));
  float a[16][16];
  Row b[16];
  for (int lane = 0; lane < kWarpSize; ++lane) {
    const Fragments& held = *static_cast<Fragments*>(lanes[lane]);
    for (int half = 0; half < 2; ++half) {
      const int group = lane / 4, depth = lane % 4 * 2 + half;
      for (int r = 0; r < 4; ++r) a[group + r % 2 * 8][depth + r / 2 * 8] = widen(held.a[r] >> 16 * half);
      for (int r = 0; r < 2; ++r) b[depth + r * 8][group] = widen(held.b[r] >> 16 * half);
    }
  }
  for (int row = 0; row < 16; ++row) {
    Row products = {};
    for (int depth = 0; depth < 16; ++depth) products += a[row][depth] * b[depth];
    for (int column = 0; column < 8; ++column) {
      static_cast<Fragments*>(lanes[row % 8 * 4 + column / 2])->sums[row / 8 * 2 + column % 2] += products[column];
    }
  }
}

struct Exchanged {
  float given;
  int distance;
  float taken;
};

inline void exchange_values(void* const (&lanes)[kWarpSize]) {
  for (int lane = 0; lane < kWarpSize; ++lane) {
    Exchanged& own = *static_cast<Exchanged*>(lanes[lane]);
    own.taken = static_cast<Exchanged*>(lanes[lane ^ own.distance])->given;
  }
}

}  // namespace camber::emulator

inline float exchange(float value, int distance, int line = __builtin_LINE()) {
  camber::emulator::Exchanged mine = {value, distance, 0};
  emulated_machine->meet_warp(line, camber::emulator::exchange_values, &mine);
  return mine.taken;
}

inline void multiply_tiles(float (&sums)[4], unsigned a0, unsigned a1, unsigned a2, unsigned a3, unsigned b0,
                           unsigned b1, int line = __builtin_LINE()) {
  camber::emulator::Fragments mine = {sums, {a0, a1, a2, a3}, {b0, b1}};
  emulated_machine->meet_warp(line, camber::emulator::multiply_fragments, &mine);
}
