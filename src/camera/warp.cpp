// A row is warped in two passes: vector code finds its pixels' offsets, and plain byte loads fetch them. Gather
// instructions would read past the last pixel, and on many processors they are no faster.
#include "camera/warp.h"

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "camera/bilinear.h"
#include "camera/default_float_mode.h"
#include "camera/samples.h"

namespace camber {
namespace {

// Pixels that are located at a time. A constant lets the loop be vectorised with no remainder.
constexpr int kRun = 256;
constexpr int32_t kOutside = -1;
constexpr int kColumnBits = 16;

struct alignas(64) Offsets {
  int32_t of[kRun];
};

// Y, U or V. If its samples must be worked out, it has no bytes, and an offset is the two coordinates side by side.
struct Plane {
  Plane(const CamberFrame& of, int number, const CamberWarpPlane& seen) : geometry(seen), frame(of), index(number) {
    if (stores_as_420(frame, index)) samples = frame.components[index];
  }

  CamberWarpPlane geometry;
  const CamberFrame& frame;
  int index;
  CamberSamples samples = {nullptr, 1 << kColumnBits, 1};
};

// kRun pixels of one row of the view, `step` apart.
struct Run {
  int x;
  int y;
  int step = 1;
};

enum class Sampling : uint8_t { Clamped, Filled };

bool within(int coordinate, int extent) { return static_cast<unsigned>(coordinate) < static_cast<unsigned>(extent); }

template <Sampling kSampling>
[[gnu::always_inline]] inline void locate_inline(const Plane& plane, Run run, Offsets& offsets) {
  constexpr bool kFills = kSampling == Sampling::Filled;
  const CamberWarpPlane geometry = plane.geometry;  // copies, which the stores cannot alias
  const CamberSamples samples = plane.samples;
  for (int i = 0, column = run.x; i < kRun; ++i, column += run.step) {
    const auto [x, y] = camber_warp_source(&geometry, column, run.y, kFills ? 1 : 0);
    const int32_t offset = y * samples.row_stride + x * samples.pixel_stride;
    offsets.of[i] = !kFills || (within(x, geometry.width) && within(y, geometry.height)) ? offset : kOutside;
  }
}

#ifdef __x86_64__
template <Sampling kSampling>
[[gnu::target("avx2")]] void locate_avx2(const Plane& plane, Run run, Offsets& offsets) {
  locate_inline<kSampling>(plane, run, offsets);
}

template <Sampling kSampling>
[[gnu::target("avx512f")]] void locate_avx512(const Plane& plane, Run run, Offsets& offsets) {
  locate_inline<kSampling>(plane, run, offsets);
}
#endif

template <Sampling kSampling>
void locate([[maybe_unused]] InstructionSet instructions, const Plane& plane, Run run, Offsets& offsets) {
#ifdef __x86_64__
  if (instructions == InstructionSet::Avx512) return locate_avx512<kSampling>(plane, run, offsets);
  if (instructions == InstructionSet::Avx2) return locate_avx2<kSampling>(plane, run, offsets);
#endif
  locate_inline<kSampling>(plane, run, offsets);
}

// Gives `use` the function from an offset, which counts from `start`, to its sample.
template <class Use>
void with_reader(const Plane& plane, int32_t start, const Use& use) {
  if (plane.samples.first != nullptr)
    return use([bytes = plane.samples.first + start](int32_t at) { return bytes[at]; });
  use([frame = plane.frame, index = plane.index, start](int32_t at) -> uint8_t {
    return camber_yuv420(&frame, index, at & ((1 << kColumnBits) - 1), (start + at) >> kColumnBits);
  });
}

void fetch(const Plane& plane, const Offsets& offsets, int count, uint8_t* to, int32_t start = 0) {
  with_reader(plane, start, [&offsets, count, to](const auto read) {
    uint8_t* __restrict const out = to;
#pragma GCC unroll 8
    for (int i = 0; i < count; ++i) out[i] = read(offsets.of[i]);
  });
}

void fetch_or_fill(const Plane& plane, const Offsets& offsets, int count, uint8_t fill, uint8_t* to,
                   int32_t start = 0) {
  with_reader(plane, start, [&offsets, count, fill, to](const auto read) {
    uint8_t* __restrict const out = to;
#pragma GCC unroll 8
    for (int i = 0; i < count; ++i) out[i] = offsets.of[i] == kOutside ? fill : read(offsets.of[i]);
  });
}

// A camera's frame is rarely in the cache. At openpilot's scales, samples this far apart miss no line.
void prefetch(const Plane& plane, const Offsets& offsets) {
  if (plane.samples.first == nullptr) return;
  for (int i = 0; i < kRun; i += 8) __builtin_prefetch(plane.samples.first + offsets.of[i]);
}

// The sources of one row in all six planes.
struct RowSources {
  Offsets luma[4];
  Offsets chroma;
};

void pack_planes(const Plane& luma, const Plane& u, const Plane& v, const Warp& warp, uint8_t* planes) {
  const int width = static_cast<int>(warp.size.width / 2);
  const int height = static_cast<int>(warp.size.height / 2);
  const auto locate_row = [&](int x, int y, RowSources& sources) {
    for (int i = 0; i < 4; ++i) {
      locate<Sampling::Clamped>(warp.instructions, luma, {2 * x + i / 2, 2 * y + i % 2, 2}, sources.luma[i]);
      if (i < 2) prefetch(luma, sources.luma[i]);
    }
    locate<Sampling::Clamped>(warp.instructions, u, {x, y}, sources.chroma);
    prefetch(u, sources.chroma);
  };

  RowSources rows[2];  // each is located one row early, so that its pixels have time to arrive
  for (int x = 0; x < width; x += kRun) {
    const int count = std::min(kRun, width - x);
    locate_row(x, 0, rows[0]);
    for (int y = 0; y < height; ++y) {
      if (y + 1 < height) locate_row(x, y + 1, rows[(y + 1) % 2]);
      const RowSources& sources = rows[y % 2];
      const auto out = [&](int64_t plane) { return planes + (plane * height + y) * width + x; };
      for (int i = 0; i < 4; ++i) fetch(luma, sources.luma[i], count, out(i));
      fetch(u, sources.chroma, count, out(4));
      fetch(v, sources.chroma, count, out(5));
    }
  }
}

void project_luma(const Plane& luma, const Warp& warp, std::optional<uint8_t> fill, uint8_t* view) {
  const int width = static_cast<int>(warp.size.width);
  Offsets offsets;
  for (int y = 0; y < warp.size.height; ++y) {
    for (int x = 0; x < width; x += kRun) {
      const int count = std::min(kRun, width - x);
      uint8_t* out = view + y * warp.size.width + x;
      if (fill) {
        locate<Sampling::Filled>(warp.instructions, luma, {x, y}, offsets);
        fetch_or_fill(luma, offsets, count, *fill, out);
      } else {
        locate<Sampling::Clamped>(warp.instructions, luma, {x, y}, offsets);
        fetch(luma, offsets, count, out);
      }
    }
  }
}

// Then a source's column depends only on x, and its row only on y. Driver monitoring's matrix is like that.
bool is_axis_aligned(const WarpMatrix& m) { return m[1] == 0 && m[3] == 0 && m[6] == 0 && m[7] == 0; }

// Columns are located once for all rows, and copied whole where they are adjacent.
void scale_luma(const Plane& luma, const Warp& warp, std::optional<uint8_t> fill, uint8_t* view) {
  const int width = static_cast<int>(warp.size.width);
  const int margin = fill ? 1 : 0;
  Offsets columns = {};
  for (int x = 0; x < width; x += kRun) {
    const int count = std::min(kRun, width - x);
    bool all_inside = true;
    bool adjacent = luma.samples.first != nullptr;
    for (int i = 0; i < count; ++i) {
      const int column = camber_warp_source(&luma.geometry, x + i, 0, margin).x;
      columns.of[i] = within(column, luma.geometry.width) ? column * luma.samples.pixel_stride : kOutside;
      all_inside = all_inside && columns.of[i] != kOutside;
      adjacent = adjacent && columns.of[i] == columns.of[0] + i;
    }
    for (int y = 0; y < warp.size.height; ++y) {
      const int row = camber_warp_source(&luma.geometry, 0, y, margin).y;
      uint8_t* out = view + y * warp.size.width + x;
      if (!within(row, luma.geometry.height)) {
        std::memset(out, *fill, count);
      } else if (const int32_t start = row * luma.samples.row_stride; !all_inside) {
        fetch_or_fill(luma, columns, count, *fill, out, start);
      } else if (adjacent) {
        std::memcpy(out, luma.samples.first + start + columns.of[0], count);
      } else {
        fetch(luma, columns, count, out, start);
      }
    }
  }
}

Plane luma_of(const CamberFrame& frame, const WarpMatrix& matrix) {
  CamberWarpPlane geometry = {{}, frame.width, frame.height};
  std::ranges::copy(matrix, geometry.matrix);
  return {frame, 0, geometry};
}

}  // namespace

InstructionSet best_instruction_set() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f")) return InstructionSet::Avx512;
  if (__builtin_cpu_supports("avx2")) return InstructionSet::Avx2;
#endif
  return InstructionSet::Portable;
}

size_t view_bytes(ImageSize size, Planes planes) {
  const auto [width, height] = size;
  if (planes == Planes::Yuv420 && (width % 2 != 0 || height % 2 != 0)) {
    reject("a warp to six planes has an even width and height, not {}x{}", width, height);
  }
  if (std::min(width, height) < 1 || std::max(width, height) > kMaxImageExtent) {
    reject("a warp's width and height are from 1 to {}, not {}x{}", kMaxImageExtent, width, height);
  }
  return planes == Planes::Luma ? width * height : width * height * 3 / 2;
}

void check_warp(const FrameBuffers& frame, const FrameLayout& layout, const Warp& warp, Planes planes,
                size_t view_size) {
  if (const size_t bytes = view_bytes(warp.size, planes); view_size != bytes) {
    reject("a warp to {}x{} writes {} bytes, not {}", warp.size.width, warp.size.height, bytes, view_size);
  }
  layout.check(frame);
  ensure(warp.instructions <= best_instruction_set(), "this processor has the warp's instruction set");
}

void warp_yuv420(const FrameBuffers& frame, const FrameLayout& layout, const Warp& warp, std::span<uint8_t> planes) {
  check_warp(frame, layout, warp, Planes::Yuv420, planes.size());
  const CamberFrame samples = samples_of(frame, layout);
  const Plane luma = luma_of(samples, warp.matrix);
  in_default_float_mode([&] {
    if (warp.interpolation != Interpolation::Nearest) return bilinear_yuv420(samples, warp, planes.data());
    const CamberWarpPlane chroma = camber_chroma_plane(luma.geometry);
    pack_planes(luma, {samples, 1, chroma}, {samples, 2, chroma}, warp, planes.data());
  });
}

void warp_luma(const FrameBuffers& frame, const FrameLayout& layout, const Warp& warp, std::optional<uint8_t> fill,
               std::span<uint8_t> luma) {
  check_warp(frame, layout, warp, Planes::Luma, luma.size());
  const CamberFrame samples = samples_of(frame, layout);
  const Plane source = luma_of(samples, warp.matrix);
  in_default_float_mode([&] {
    if (warp.interpolation != Interpolation::Nearest) return bilinear_luma(samples, warp, fill, luma.data());
    (is_axis_aligned(warp.matrix) ? scale_luma : project_luma)(source, warp, fill, luma.data());
  });
}

}  // namespace camber
