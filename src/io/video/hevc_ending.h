// A bare HEVC stream, as openpilot records, states no length, and ffmpeg makes up the rest of a picture that is cut
// off.
#pragma once

#include <cstdint>
#include <optional>

#include "base/os/descriptor.h"

namespace camber {

// What comes before the picture in which a video is cut off.
struct WholePart {
  int64_t bytes = 0;
  int64_t pictures = 0;
  bool loses_a_picture = true;  // or only the headers of one
};

// A whole picture decodes the same whatever bytes follow it, so the last one is decoded with and without some. Nothing
// for any other kind of video, and for a stream that ends between two slices. Leaves the file's position alone.
std::optional<WholePart> cut_in_hevc(const Descriptor& video);

}  // namespace camber
