// The fixed-point bilinear sampling of openpilot's OpenCL warp. warp.h is the way in, and checks the arguments.
#pragma once

#include "camera/frame_pixel.h"
#include "camera/warp.h"

namespace camber {

void bilinear_yuv420(const CamberFrame& frame, const Warp& warp, uint8_t* planes);
void bilinear_luma(const CamberFrame& frame, const Warp& warp, std::optional<uint8_t> fill, uint8_t* view);

}  // namespace camber
