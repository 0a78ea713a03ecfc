// A machine, as data. The scheduler and the micro-kernels know nothing else of it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace camber::codegen {

using Features = uint32_t;

inline constexpr Features kInt16Pairs = 1 << 0;       // multiplies pairs of int16, and adds them to int32 sums
inline constexpr Features kFloat16Mma = 1 << 1;       // has matrix instructions on float16
inline constexpr Features kCheapTransforms = 1 << 2;  // has been measured to gain by Winograd's algorithm
inline constexpr Features kPairedLoads = 1 << 3;      // loads two neighbouring vectors in one instruction
inline constexpr Features kImages = 1 << 4;           // reads images through a faster cache than buffers
inline constexpr Features kUniformBarriers = 1 << 5;  // may have no barrier in a branch, which PoCL would miscompile
inline constexpr Features kShuffles = 1 << 6;         // passes registers between the lanes of a warp
inline constexpr Features kAsyncCopies = 1 << 7;      // copies into shared memory without passing through registers
inline constexpr Features kTf32Mma = 1 << 8;          // has matrix instructions on the upper 19 bits of float32
inline constexpr Features kWarpgroupMma = 1 << 9;     // four warps multiply operands where they lie in shared memory
inline constexpr Features kFloat16Vectors = 1 << 10;  // Arm: multiplies and adds float16, at twice the rate of float32

// Instructions that multiply bytes, and add them to int32 sums.
inline constexpr Features kAvx2Bytes = 1 << 24;   // by way of int16 pairs, which saturate
inline constexpr Features kVnni = 1 << 25;        // x86, four terms to a lane
inline constexpr Features kAmx = 1 << 26;         // x86, a matrix at a time
inline constexpr Features kDotProduct = 1 << 27;  // Arm, four terms to a lane
inline constexpr Features kI8mm = 1 << 28;        // Arm, two rows by two columns by eight terms

// The sizes are those of a typical chip. They steer the schedule, and any chip of the kind runs the result.
struct Target {
  enum class Kind : uint8_t { Cpu, Gpu };

  std::string name;
  Kind kind = Kind::Cpu;
  Features features = 0;
  int64_t cores = 1;      // or multiprocessors: so many tasks or blocks keep it busy
  int64_t threads = 1;    // in a block
  int64_t lanes = 1;      // floats in a vector, or threads in a warp
  int64_t registers = 0;  // that one thread's tile may fill

  int64_t cache_bytes = 0;   // one core's second-level cache, or what a GPU may fetch ahead into its last
  int64_t shared_bytes = 0;  // the shared memory of a block
  int64_t staged_bytes = 0;  // the same, for a kernel that asks the driver for more
  int64_t fused_bytes = 0;   // what the values within a fusion group may fill of a core's cache, or of that

  int64_t launch_cost = 0;  // the multiply-adds that one core does in the time that starting a task or a launch takes
  double widening_cycles = 0;  // that the multiply-add units lose to a vector of float16

  // For a toolchain that is LLVM's.
  std::string_view triple;
  std::string_view architecture;
  std::string_view tuning;

  // What it adds to a plainer target. It gets a variant beside that one's only if the model can use this.
  Features extension = 0;

  bool has(Features wanted) const { return (features & wanted) == wanted; }
};

}  // namespace camber::codegen
