// The CPU targets: how to ask clang for each, and what the choice of tiles needs to know of it.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace camber::codegen {

struct CpuTarget {
  std::string_view name;
  std::string_view triple;
  std::string_view architecture;  // for -march
  int64_t lanes = 0;              // floats in a vector
  int64_t registers = 0;          // that a tile may fill
  bool has_int16_products = true;
  bool pairs_loads = false;    // neighbouring vectors come in one instruction, so a tile should not straddle panels
  double widening_cycles = 0;  // that the multiply-add units lose to a vector of float16
};

inline constexpr auto kCpuTargets = std::to_array<CpuTarget>({
    {"x86-64-v2", "x86_64-linux-gnu", "x86-64-v2", 4, 15},  // without FMA, each product needs a register
    {"x86-64-v3", "x86_64-linux-gnu", "x86-64-v3", 8, 16},
    {"x86-64-v4", "x86_64-linux-gnu", "x86-64-v4", 16, 32},
    {"aarch64", "aarch64-linux-gnu", "armv8-a", 4, 30, false, true, 1},  // clang spills a tile that fills the last two
});

}  // namespace camber::codegen
