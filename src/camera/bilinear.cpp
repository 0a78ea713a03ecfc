#include "camera/bilinear.h"

#include <algorithm>
#include <array>

#include "camera/warp_pixel.h"

namespace camber {
namespace {

constexpr int kFractionBits = 5;
constexpr int kOne = 1 << kFractionBits;
constexpr int kRun = 256;  // pixels that are located at a time, by vector code

struct Plane {
  WarpMatrix matrix;
  const uint8_t* bytes;
  int width;
  int height;
  int row_stride;
  int pixel_stride;
  uint8_t outside;
};

// openpilot's weights are these times 32, with 1.0 saturating to 32767. For bytes, both round to the same pixel.
uint8_t blend(const Plane& plane, int fixed_x, int fixed_y) {
  const int x = fixed_x >> kFractionBits;
  const int y = fixed_y >> kFractionBits;
  const int right = fixed_x & (kOne - 1);
  const int below = fixed_y & (kOne - 1);
  const auto mix = [&](const auto& tap) {
    const auto across = [&](int row) { return (kOne - right) * tap(x, row) + right * tap(x + 1, row); };
    return ((kOne - below) * across(y) + below * across(y + 1) + kOne * kOne / 2) >> (2 * kFractionBits);
  };
  const auto pixel = [&](int column, int row) {
    return plane.bytes[row * plane.row_stride + column * plane.pixel_stride];
  };
  if (x >= 0 && y >= 0 && x + 1 < plane.width && y + 1 < plane.height) return mix(pixel);
  return mix([&](int column, int row) {
    return column >= 0 && row >= 0 && column < plane.width && row < plane.height ? pixel(column, row) : plane.outside;
  });
}

// `count` pixels of row `y` of the view, `step` apart from `first`.
void sample_row(const Plane& plane, int y, int first, int step, int count, uint8_t* out) {
  const WarpMatrix m = plane.matrix;
  const auto row = static_cast<float>(y);
  std::array<int, kRun> xs;
  std::array<int, kRun> ys;
  for (int start = 0; start < count; start += kRun) {
    for (int i = 0; i < kRun; ++i) {
      const auto column = static_cast<float>(first + (start + i) * step);
      const float w = (m[6] * column + m[7] * row) + m[8];
      const float scale = w == 0 ? 0 : kOne / w;
      xs[i] = camber_nearest(((m[0] * column + m[1] * row) + m[2]) * scale, -kOne, plane.width * kOne);
      ys[i] = camber_nearest(((m[3] * column + m[4] * row) + m[5]) * scale, -kOne, plane.height * kOne);
    }
    for (int i = 0; i < std::min(kRun, count - start); ++i) out[start + i] = blend(plane, xs[i], ys[i]);
  }
}

Plane luma_plane(Frame frame, const NV12Layout& layout, const WarpMatrix& matrix, uint8_t outside) {
  const auto [width, height] = layout.size();
  return {matrix, frame.data(), static_cast<int>(width), static_cast<int>(height), static_cast<int>(layout.stride()),
          1,      outside};
}

// A chroma sample lies in the middle of its four luma samples, in the view and in the frame.
WarpMatrix at_half_resolution(WarpMatrix m) {
  for (int row = 0; row < 9; row += 3) {
    m[row + 2] = (0.5F * m[row] + 0.5F * m[row + 1]) + m[row + 2];
    m[row] *= 2;
    m[row + 1] *= 2;
  }
  for (int i = 0; i < 6; ++i) m[i] = 0.5F * m[i] - 0.25F * m[6 + i % 3];
  return m;
}

}  // namespace

void bilinear_yuv420(Frame frame, const NV12Layout& layout, const Warp& warp, uint8_t* planes) {
  const Plane luma = luma_plane(frame, layout, warp.matrix, 0);
  const auto chroma = [&](int component) {
    return Plane{at_half_resolution(warp.matrix),
                 luma.bytes + layout.uv_offset() + component,
                 static_cast<int>(layout.chroma_size().width),
                 static_cast<int>(layout.chroma_size().height),
                 luma.row_stride,
                 2,
                 0};
  };
  const std::array<Plane, 2> components = {chroma(0), chroma(1)};
  const int width = static_cast<int>(warp.size.width / 2);
  const int height = static_cast<int>(warp.size.height / 2);
  for (int y = 0; y < height; ++y) {
    const auto out = [&](int64_t plane) { return planes + (plane * height + y) * width; };
    for (int i = 0; i < 4; ++i) sample_row(luma, 2 * y + i % 2, i / 2, 2, width, out(i));
    for (int i = 0; i < 2; ++i) sample_row(components[i], y, 0, 1, width, out(4 + i));
  }
}

void bilinear_luma(Frame frame, const NV12Layout& layout, const Warp& warp, uint8_t outside, uint8_t* view) {
  const Plane luma = luma_plane(frame, layout, warp.matrix, outside);
  for (int y = 0; y < warp.size.height; ++y) {
    sample_row(luma, y, 0, 1, static_cast<int>(warp.size.width), view + y * warp.size.width);
  }
}

}  // namespace camber
