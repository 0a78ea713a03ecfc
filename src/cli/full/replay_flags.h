// The values of `replay`'s flags that are more than a number.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "camera/geometry.h"
#include "camera/rgb.h"

namespace camber::cli {

// "ROLL,PITCH,YAW"
Calibration parse_calibration(const std::string& text);

// "rgb" or "bgr", then any of ",letterbox[=center|top-left]", ",crop", ",fill=N", ",mean=M[:M:M]" and ",std=S[:S:S]".
RgbFormat parse_image_format(const std::string& text);

// Each is "DESIRE" or "DESIRE@FRAME", by name or by openpilot's number. Gives the desires by frame.
std::map<int64_t, int64_t> parse_desires(const std::vector<std::string>& changes);

}  // namespace camber::cli
