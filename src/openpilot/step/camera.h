// One physical camera of a pipeline.
#pragma once

#include <optional>

#include "base/error.h"
#include "camera/warp.h"
#include "openpilot/model/settings.h"

namespace camber::openpilot {

inline Warp warp_under(const Settings& settings, const WarpMatrix& matrix, ImageSize view) {
  const Interpolation bilinear =
      settings.clamp_bilinear_warp ? Interpolation::BilinearClamped : Interpolation::Bilinear;
  return {.matrix = matrix, .size = view, .interpolation = settings.bilinear_warp ? bilinear : Interpolation::Nearest};
}

class Camera {
 public:
  Camera(Lens lens, const FrameLayout& layout, std::optional<double> focal)
      : lens_(lens), layout_(layout), intrinsics_(intrinsics_of(lens, layout.size(), focal)) {}
  Camera(Lens lens, const FrameLayout& layout, const Intrinsics& intrinsics)
      : lens_(lens), layout_(layout), intrinsics_(intrinsics) {}

  const FrameLayout& layout() const { return layout_; }

  // Only now is an unknown focal length bad input: a caller that brings its own matrices needs none.
  WarpMatrix matrix_for(const Intrinsics& view, const Calibration& calibration = {}) const {
    if (!intrinsics_) {
      reject("no known camera gives {}x{} frames, so pass its focal length in pixels as {}", layout_.size().width,
             layout_.size().height, lens_ == Lens::Wide ? "wide_focal" : "focal");
    }
    return warp_matrix(*intrinsics_, view, calibration);
  }

 private:
  Lens lens_;
  FrameLayout layout_;
  std::optional<Intrinsics> intrinsics_;
};

}  // namespace camber::openpilot
