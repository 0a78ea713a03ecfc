#include "camera/bilinear.h"

#include <algorithm>
#include <array>

#include "camera/bilinear_pixel.h"
#include "camera/samples.h"

namespace camber {
namespace {

constexpr int kBilinearRun = 256;  // pixels that are located at a time, by vector code

struct BilinearPlane {
  CamberWarpPlane geometry;
  const CamberFrame& frame;
  int index;                       // as camber_yuv420() takes it
  std::optional<uint8_t> outside;  // without it, the edge repeats
};

template <class Pixel>
uint8_t blend(const BilinearPlane& plane, const Pixel& pixel, CamberWarpPixel source) {
  const int x = source.x >> CAMBER_FRACTION_BITS;
  const int y = source.y >> CAMBER_FRACTION_BITS;
  const int width = plane.geometry.width;
  const int height = plane.geometry.height;
  const auto mix = [&](const auto& tap) {
    return camber_blend(source, tap(x, y), tap(x + 1, y), tap(x, y + 1), tap(x + 1, y + 1));
  };
  if (x >= 0 && y >= 0 && x + 1 < width && y + 1 < height) return mix(pixel);
  return mix([&](int column, int row) -> int {
    const bool is_inside = column >= 0 && row >= 0 && column < width && row < height;
    if (!is_inside && plane.outside) return *plane.outside;
    return pixel(std::clamp(column, 0, width - 1), std::clamp(row, 0, height - 1));
  });
}

// `count` pixels of row `y` of the view, `step` apart from `first`.
void sample_row(const BilinearPlane& plane, int y, int first, int step, int count, uint8_t* out) {
  const CamberWarpPlane geometry = plane.geometry;
  std::array<int, kBilinearRun> xs;
  std::array<int, kBilinearRun> ys;
  for (int start = 0; start < count; start += kBilinearRun) {
    for (int i = 0; i < kBilinearRun; ++i) {
      const CamberWarpPixel source = camber_bilinear_source(&geometry, first + (start + i) * step, y);
      xs[i] = source.x;
      ys[i] = source.y;
    }
    const auto write = [&](const auto& pixel) {
      for (int i = 0; i < std::min(kBilinearRun, count - start); ++i)
        out[start + i] = blend(plane, pixel, {xs[i], ys[i]});
    };
    if (stores_as_420(plane.frame, plane.index)) {
      write([samples = plane.frame.components[plane.index]](int column, int row) {
        return camber_stored(samples, column, row);
      });
    } else {
      write([&](int column, int row) { return camber_yuv420(&plane.frame, plane.index, column, row); });
    }
  }
}

BilinearPlane luma_plane(const CamberFrame& frame, const Warp& warp, std::optional<uint8_t> outside) {
  if (!outside && warp.interpolation == Interpolation::Bilinear) outside = 0;
  CamberWarpPlane geometry = {{}, frame.width, frame.height};
  std::ranges::copy(warp.matrix, geometry.matrix);
  return {geometry, frame, 0, outside};
}

}  // namespace

void bilinear_yuv420(const CamberFrame& frame, const Warp& warp, uint8_t* planes) {
  const BilinearPlane luma = luma_plane(frame, warp, std::nullopt);
  const auto chroma = [&](int index) {
    return BilinearPlane{camber_bilinear_chroma_plane(luma.geometry), frame, index, luma.outside};
  };
  const std::array<BilinearPlane, 2> components = {chroma(1), chroma(2)};
  const int width = static_cast<int>(warp.size.width / 2);
  const int height = static_cast<int>(warp.size.height / 2);
  for (int y = 0; y < height; ++y) {
    const auto out = [&](int64_t plane) { return planes + (plane * height + y) * width; };
    for (int i = 0; i < 4; ++i) sample_row(luma, 2 * y + i % 2, i / 2, 2, width, out(i));
    for (int i = 0; i < 2; ++i) sample_row(components[i], y, 0, 1, width, out(4 + i));
  }
}

void bilinear_luma(const CamberFrame& frame, const Warp& warp, std::optional<uint8_t> fill, uint8_t* view) {
  const BilinearPlane luma = luma_plane(frame, warp, fill);
  for (int y = 0; y < warp.size.height; ++y) {
    sample_row(luma, y, 0, 1, static_cast<int>(warp.size.width), view + y * warp.size.width);
  }
}

}  // namespace camber
