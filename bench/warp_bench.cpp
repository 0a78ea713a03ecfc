// Times the warps as a car runs them: on comma's padded buffers, each step on frames that are not in the cache.
#include <benchmark/benchmark.h>

#include <vector>

#include "base/nv12.h"
#include "camera/warp.h"

namespace camber {
namespace {

// What the warps read of this many frames is far more than a last-level cache holds.
constexpr size_t kFrames = 128;

class Camera {
 public:
  explicit Camera(ImageSize size) : layout(NV12Layout::comma(size)), bytes_(kFrames * layout.buffer_bytes(), 128) {}

  Frame next() { return Frame(bytes_).subspan(taken_++ % kFrames * layout.buffer_bytes(), layout.buffer_bytes()); }
  Intrinsics intrinsics(Lens lens) const { return intrinsics_of(lens, layout.size()).value(); }

  const NV12Layout layout;

 private:
  std::vector<uint8_t> bytes_;
  size_t taken_ = 0;
};

// Both warps, with their matrices formed anew from a calibration that never repeats.
void driving(benchmark::State& state, ImageSize size, InstructionSet instructions) {
  if (instructions > best_instruction_set()) return state.SkipWithError("not on this processor");
  Camera camera(size);
  std::vector<uint8_t> planes(kRoadViewSize.width * kRoadViewSize.height * 3 / 2);
  Calibration calibration = {0.01F, 0.02F, -0.03F};
  while (state.KeepRunning()) {
    calibration.yaw += 1e-6F;
    for (const auto& [lens, view] : {std::pair(Lens::Narrow, kNarrowView), std::pair(Lens::Wide, kWideView)}) {
      const WarpMatrix matrix = warp_matrix(camera.intrinsics(lens), view, calibration);
      warp_yuv420(camera.next(), camera.layout, {matrix, kRoadViewSize, instructions}, planes);
    }
  }
}

void cabin(benchmark::State& state, ImageSize size, Calibration calibration) {
  constexpr ImageSize kView = {1440, 960};
  Camera camera(size);
  std::vector<uint8_t> luma(kView.width * kView.height);
  const WarpMatrix matrix = warp_matrix(camera.intrinsics(Lens::Cabin), kCabinView, calibration);
  while (state.KeepRunning()) warp_luma(camera.next(), camera.layout, {matrix, kView}, 16, luma);
}

constexpr ImageSize kLarge = {1928, 1208};
constexpr ImageSize kSmall = {1344, 760};
constexpr auto kUnit = benchmark::kMicrosecond;

// clang-format off
BENCHMARK_CAPTURE(driving, 1928x1208, kLarge, best_instruction_set())->Unit(kUnit);
BENCHMARK_CAPTURE(driving, 1928x1208_avx2, kLarge, InstructionSet::Avx2)->Unit(kUnit);
BENCHMARK_CAPTURE(driving, 1928x1208_portable, kLarge, InstructionSet::Portable)->Unit(kUnit);
BENCHMARK_CAPTURE(driving, 1344x760, kSmall, best_instruction_set())->Unit(kUnit);
BENCHMARK_CAPTURE(cabin, 1928x1208, kLarge, Calibration())->Unit(kUnit);
BENCHMARK_CAPTURE(cabin, 1344x760, kSmall, Calibration())->Unit(kUnit);
BENCHMARK_CAPTURE(cabin, 1928x1208_rotated, kLarge, Calibration{.roll = 0.01F})->Unit(kUnit);
// clang-format on

}  // namespace
}  // namespace camber
