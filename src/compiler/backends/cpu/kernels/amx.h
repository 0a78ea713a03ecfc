// The register tile on AMX, over 64 bytes of depth at a time.
//
// Registers 0 to 3 hold sums, 4 and 5 activations, and 6 and 7 parts of panels, whose words of four bytes already lie
// as the instruction wants them.
#pragma once

#include "compiler/backends/cpu/kernels/tile.h"

namespace camber::kernels {

#ifdef __AMX_INT8__
inline constexpr int kAmxRows = 16;

// Registers 0, 1 and 4 get `Upper` rows, and 2, 3 and 5 `Lower`.
template <u8 Upper, u8 Lower>
struct AmxRegisters {
  // As ldtilecfg reads it.
  struct alignas(64) Palette {
    u8 number = 1;
    u8 reserved[15] = {};
    u16 row_bytes[16] = {64, 64, 64, 64, 64, 64, 64, 64};
    u8 rows[16] = {Upper, Upper, Lower, Lower, Upper, Lower, kAmxRows, kAmxRows};
  };

  AmxRegisters() {
    static constexpr Palette kPalette;
    asm volatile("ldtilecfg %0" : : "m"(kPalette));
  }
  ~AmxRegisters() { asm volatile("tilerelease"); }
};

// Unsigned bytes times signed ones, for up to 32 rows by two panels.
struct AmxProducts {};

// The rows of each half lie a constant stride apart. A tile that crosses rows has one row of the image in each.
constexpr int upper_rows(const Tiling& tiling) {
  return tiling.tile_rows > kAmxRows || tiling.run.count == 0 ? (tiling.tile_rows + 1) / 2 : tiling.tile_rows;
}

template <Tiling T>
struct Configuration<T, AmxProducts> : AmxRegisters<upper_rows(T), max(T.tile_rows - upper_rows(T), 1)> {};

template <int Register>
CAMBER_INLINE void load_tile(const void* from, long row_bytes) {
  asm volatile("tileloadd (%0,%1), %%tmm%c2" : : "r"(from), "r"(row_bytes), "i"(Register) : "memory");
}

template <int Register>
CAMBER_INLINE void store_tile(void* to, long row_bytes) {
  asm volatile("tilestored %%tmm%c2, (%0,%1)" : : "r"(to), "r"(row_bytes), "i"(Register) : "memory");
}

// Calls visit<sums, rows, panel>() with the registers of each part of the tile.
template <Tiling T, int Vectors, class Visit>
CAMBER_INLINE void for_each_quarter(Visit visit) {
  constexpr bool kHasHalves = upper_rows(T) < T.tile_rows;
  visit.template operator()<0, 4, 6>();
  if constexpr (Vectors > 1) visit.template operator()<1, 4, 7>();
  if constexpr (kHasHalves) visit.template operator()<2, 5, 6>();
  if constexpr (kHasHalves && Vectors > 1) visit.template operator()<3, 5, 7>();
}

template <Tiling T, class Products, int Vectors, class Weight>
  requires(__is_same(Products, AmxProducts))
CAMBER_INLINE void accumulate(Vec (&sums)[T.tile_rows][Vectors], const f32* const (&rows)[T.tile_rows], Weight weight,
                              const char* upcoming, const Loop (&depth)[3] = T.depth) {
  static_assert(!T.is_ragged && T.tile_rows <= 2 * kAmxRows && Vectors <= 2);
  for_each_quarter<T, Vectors>([]<int Sums, int, int>() { asm volatile("tilezero %%tmm%c0" : : "i"(Sums)); });
  for_each_slice<kAmxRows>(depth, [&](long at, long k) __attribute__((always_inline)) {
    prefetch<kAmxRows * T.prefetch_bytes>(upcoming + k * T.prefetch_bytes);
    for_each_quarter<T, Vectors>([&]<int Sums, int Rows, int Panel>() __attribute__((always_inline)) {
      if constexpr (Panel == 6) load_tile<Rows>(rows[(Rows - 4) * upper_rows(T)] + at, T.run.stride * sizeof(f32));
      if constexpr (Rows == 4) load_tile<Panel>(weight.start(Panel - 6) + k * kPanelWidth, sizeof(Vec));
      asm volatile("tdpbusd %%tmm%c2, %%tmm%c1, %%tmm%c0" : : "i"(Sums), "i"(Rows), "i"(Panel));
    });
  });
  for_each_quarter<T, Vectors>([&]<int Sums, int Rows, int Panel>() __attribute__((always_inline)) {
    store_tile<Sums>(&sums[(Rows - 4) * upper_rows(T)][Panel - 6], Vectors * sizeof(Vec));
  });
}
#endif

}  // namespace camber::kernels
