// Stands in for compiler/backends/cuda/kernels/ptx.h, function for function. Only a GPU runs wgmma.h.
#pragma once

#define KERNEL(...) extern "C" void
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
inline unsigned narrow_pair(float low, float high) { return narrow(low) | static_cast<unsigned>(narrow(high)) << 16; }
inline float quick_exp(float value) { return exp(value); }
inline float reciprocal(float value) { return 1 / value; }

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

struct ByteFragments {
  int* sums;
  unsigned a[4];
  unsigned b[2];
};

// For mma.m16n8k32, a register holds four terms where that of mma.m16n8k16 holds two.
template <bool is_signed>
void multiply_byte_fragments(void* const (&lanes)[kWarpSize]) {
  const auto held = [&](int lane) -> ByteFragments& { return *static_cast<ByteFragments*>(lanes[lane]); };
  for (int result = 0; result < 16 * 8; ++result) {
    const int row = result / 8, column = result % 8;
    unsigned sum = held(row % 8 * 4 + column / 2).sums[row / 8 * 2 + column % 2];
    for (int depth = 0; depth < 32; ++depth) {
      const unsigned char a = held(row % 8 * 4 + depth % 16 / 4).a[row / 8 + depth / 16 * 2] >> depth % 4 * 8;
      const auto b = static_cast<signed char>(held(column * 4 + depth % 16 / 4).b[depth / 16] >> depth % 4 * 8);
      sum += (is_signed ? static_cast<signed char>(a) : a) * b;
    }
    held(row % 8 * 4 + column / 2).sums[row / 8 * 2 + column % 2] = static_cast<int>(sum);
  }
}

struct Tf32Fragments {
  float* sums;
  float a[4];
  float b[2];
};

inline float to_tf32(float value) {
  return __builtin_bit_cast(float, __builtin_bit_cast(unsigned, value) & 0xffffe000);
}

// For mma.m16n8k8, lane 4g + t holds term t of rows g and g + 8 of A and of column g of B, and then term t + 4.
__attribute__((no_sanitize("alignment"))) inline void multiply_tf32_fragments(void* const (&lanes)[kWarpSize]) {
  using Row = float __attribute__((vector_size(8 * sizeof(float))));
  float a[16][8];
  Row b[8];
  for (int lane = 0; lane < kWarpSize; ++lane) {
    const Tf32Fragments& held = *static_cast<Tf32Fragments*>(lanes[lane]);
    for (int r = 0; r < 4; ++r) a[lane / 4 + r % 2 * 8][lane % 4 + r / 2 * 4] = to_tf32(held.a[r]);
    for (int r = 0; r < 2; ++r) b[lane % 4 + r * 4][lane / 4] = to_tf32(held.b[r]);
  }
  for (int row = 0; row < 16; ++row) {
    Row products = {};
    for (int depth = 0; depth < 8; ++depth) products += a[row][depth] * b[depth];
    for (int column = 0; column < 8; ++column) {
      static_cast<Tf32Fragments*>(lanes[row % 8 * 4 + column / 2])->sums[row / 8 * 2 + column % 2] += products[column];
    }
  }
}

// A thread's asynchronous copies. Each spoils its destination at once, and lands only when it is awaited.
struct Copies {
  static constexpr unsigned kBytes = 16;
  static constexpr unsigned kMost = 128;

  struct {
    void* to;
    const void* from;
    unsigned group;
  } ring[kMost];
  unsigned started, landed, groups;
};

inline Copies& own_copies() {
  static Copies copies[1024];
  return copies[emulated_machine->thread];
}

struct MatrixRow {
  unsigned* pairs;
  const unsigned short* elements;
};

template <bool transposed>
void gather_matrices(void* const (&lanes)[kWarpSize]) {
  for (int lane = 0; lane < kWarpSize; ++lane) {
    for (int matrix = 0; matrix < 4; ++matrix) {
      const auto element = [&](int along) -> unsigned {
        const int row = transposed ? along : lane / 4;
        return static_cast<MatrixRow*>(lanes[8 * matrix + row])->elements[transposed ? lane / 4 : along];
      };
      static_cast<MatrixRow*>(lanes[lane])->pairs[matrix] = element(lane % 4 * 2) | element(lane % 4 * 2 + 1) << 16;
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

template <bool is_signed>
void multiply_byte_tiles(int (&sums)[4], unsigned a0, unsigned a1, unsigned a2, unsigned a3, unsigned b0, unsigned b1,
                         int line = __builtin_LINE()) {
  camber::emulator::ByteFragments mine = {sums, {a0, a1, a2, a3}, {b0, b1}};
  emulated_machine->meet_warp(line, camber::emulator::multiply_byte_fragments<is_signed>, &mine);
}

inline float upper_part(float value) { return camber::emulator::to_tf32(value); }

inline void multiply_tf32_tiles(float (&sums)[4], float a0, float a1, float a2, float a3, float b0, float b1,
                                int line = __builtin_LINE()) {
  camber::emulator::Tf32Fragments mine = {sums, {a0, a1, a2, a3}, {b0, b1}};
  emulated_machine->meet_warp(line, camber::emulator::multiply_tf32_fragments, &mine);
}

inline void start_copy(void* to, const void* from, bool wanted) {
  auto& copies = camber::emulator::own_copies();
  const bool is_misaligned = ((unsigned long)to | (unsigned long)from) % copies.kBytes != 0;
  if (is_misaligned || copies.started - copies.landed == copies.kMost) __builtin_trap();
  __builtin_memset(to, 0xff, copies.kBytes);
  copies.ring[copies.started++ % copies.kMost] = {to, wanted ? from : nullptr, copies.groups};
}

inline void end_copy_group() { ++camber::emulator::own_copies().groups; }

template <int pending>
void await_copies() {
  for (auto& copies = camber::emulator::own_copies(); copies.landed != copies.started; ++copies.landed) {
    const auto& [to, from, group] = copies.ring[copies.landed % copies.kMost];
    if (copies.groups - group <= pending) return;
    from != nullptr ? __builtin_memcpy(to, from, copies.kBytes) : __builtin_memset(to, 0, copies.kBytes);
  }
}

template <bool transposed>
void load_matrices(unsigned (&pairs)[4], const void* row, int line = __builtin_LINE()) {
  if ((unsigned long)row % 16 != 0) __builtin_trap();
  camber::emulator::MatrixRow mine = {pairs, static_cast<const unsigned short*>(row)};
  emulated_machine->meet_warp(line, camber::emulator::gather_matrices<transposed>, &mine);
}
