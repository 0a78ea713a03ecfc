// Writes a picture with no help from ffmpeg.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "base/files.h"
#include "base/nv12.h"

namespace camber {

// `rgb` is [height, width, 3].
std::string png_of(ImageSize size, std::span<const uint8_t> rgb);

// The file appears whole or not at all.
void write_png(const Path& path, ImageSize size, std::span<const uint8_t> rgb);

}  // namespace camber
