// The fixed-point bilinear sampling of openpilot's OpenCL warp. warp.h is the way in, and checks the arguments.
#pragma once

#include "camera/warp.h"

namespace camber {

void bilinear_yuv420(Frame frame, const NV12Layout& layout, const Warp& warp, uint8_t* planes);
void bilinear_luma(Frame frame, const NV12Layout& layout, const Warp& warp, std::optional<uint8_t> fill, uint8_t* view);

}  // namespace camber
