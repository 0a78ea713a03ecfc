#include "camera/geometry.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "camera/default_float_mode.h"

namespace camber {
namespace {

struct KnownCamera {
  Lens lens;
  ImageSize size;
  double focal;
};

constexpr KnownCamera kKnownCameras[] = {
    // AR0231 and OX03C10
    {Lens::Narrow, {1928, 1208}, 2648},
    {Lens::Wide, {1928, 1208}, 567},
    {Lens::Cabin, {1928, 1208}, 567},
    // OS04C10
    {Lens::Narrow, {1344, 760}, 1141.5},
    {Lens::Wide, {1344, 760}, 425.25},
    {Lens::Cabin, {1344, 760}, 425.25},
    // The phone in the EON and the comma two
    {Lens::Narrow, {1164, 874}, 910},
    {Lens::Cabin, {816, 612}, 650},
};

using Matrix = std::array<double, 9>;

Matrix operator*(const Matrix& a, const Matrix& b) {
  Matrix product = {};
  for (int row = 0; row < 3; ++row) {
    for (int column = 0; column < 3; ++column) {
      for (int k = 0; k < 3; ++k) product[3 * row + column] += a[3 * row + k] * b[3 * k + column];
    }
  }
  return product;
}

// A device's axes point forward, right and down; an image's, right, down and forward.
constexpr Matrix kImageFromDevice = {0, 1, 0, 0, 0, 1, 1, 0, 0};
constexpr Matrix kDeviceFromImage = {0, 0, 1, 1, 0, 0, 0, 1, 0};

Matrix about_x(double angle) {
  return {1, 0, 0, 0, std::cos(angle), -std::sin(angle), 0, std::sin(angle), std::cos(angle)};
}
Matrix about_y(double angle) {
  return {std::cos(angle), 0, std::sin(angle), 0, 1, 0, -std::sin(angle), 0, std::cos(angle)};
}
Matrix about_z(double angle) {
  return {std::cos(angle), -std::sin(angle), 0, std::sin(angle), std::cos(angle), 0, 0, 0, 1};
}

Matrix pixel_from_ray(const Intrinsics& k) {
  return {k.focal, 0, k.center_x, 0, k.focal * k.stretch, k.center_y, 0, 0, 1};
}
Matrix ray_from_pixel(const Intrinsics& k) {
  const double vertical = k.focal * k.stretch;
  return {1 / k.focal, 0, -k.center_x / k.focal, 0, 1 / vertical, -k.center_y / vertical, 0, 0, 1};
}

}  // namespace

std::optional<Intrinsics> intrinsics_of(Lens lens, ImageSize size, std::optional<double> focal) {
  for (const KnownCamera& known : kKnownCameras) {
    if (!focal && known.lens == lens && known.size == size) focal = known.focal;
  }
  if (!focal) return std::nullopt;
  if (!std::isfinite(*focal) || *focal <= 0) reject("a focal length is a positive number of pixels, not {}", *focal);
  return Intrinsics{*focal, static_cast<double>(size.width) / 2, static_cast<double>(size.height) / 2};
}

WarpMatrix warp_matrix(const Intrinsics& camera, const Intrinsics& view, const Calibration& calibration) {
  WarpMatrix rounded;
  in_default_float_mode([&] {
    const Matrix rotation = about_z(calibration.yaw) * about_y(calibration.pitch) * about_x(calibration.roll);
    const Matrix exact = pixel_from_ray(camera) * kImageFromDevice * rotation * kDeviceFromImage * ray_from_pixel(view);
    std::ranges::transform(exact, rounded.begin(), [](double value) { return static_cast<float>(value); });
  });
  return rounded;
}

}  // namespace camber
