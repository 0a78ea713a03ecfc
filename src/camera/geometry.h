// From a camera's intrinsics and mounting angles to the matrix that warps its picture into a model's view.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "base/frame_layout.h"

namespace camber {

// Row by row. It takes a model's pixel (x, y, 1) to the camera's, in homogeneous coordinates.
using WarpMatrix = std::array<float, 9>;

// In pixels. Lenses are taken to have no distortion.
struct Intrinsics {
  double focal = 0;
  double center_x = 0;
  double center_y = 0;
  double stretch = 1;  // the vertical focal length over `focal`, in a picture that was scaled out of proportion
};

// How the device is turned from the direction of travel, in radians, about axes that point forward, right and down.
struct Calibration {
  float roll = 0;
  float pitch = 0;
  float yaw = 0;
};

// The virtual cameras that openpilot's models were trained to see through.
inline constexpr ImageSize kRoadViewSize = {512, 256};
inline constexpr Intrinsics kNarrowView = {910, 256, 47.6};
inline constexpr Intrinsics kWideView = {455, 256, 151.8};
inline constexpr Intrinsics kCabinView = {567, 720, 356};

enum class Lens : uint8_t { Narrow, Wide, Cabin };

// The intrinsics of a camera whose axis passes through the middle of the frame. With no `focal`, those of the comma
// device that gives frames of this size, if there is one. A focal length that is not a positive number is bad input.
std::optional<Intrinsics> intrinsics_of(Lens lens, ImageSize size, std::optional<double> focal = std::nullopt);

// Formed in float64 and rounded once.
WarpMatrix warp_matrix(const Intrinsics& camera, const Intrinsics& view, const Calibration& calibration = {});

}  // namespace camber
