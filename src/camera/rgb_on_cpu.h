// A picture on the CPU, row by row. rgb.h is the way in, and checks the arguments.
#pragma once

#include "camera/rgb_pixel.h"
#include "camera/warp.h"

namespace camber {

void write_picture(const FrameBuffers& frame, const FrameLayout& layout, const CamberPicture& picture,
                   InstructionSet instructions, uint8_t* out);

}  // namespace camber
