// A bare HEVC stream, as openpilot records, states no length, and ffmpeg makes up the rest of a picture that is cut
// off.
#pragma once

#include "base/os/descriptor.h"

namespace camber {

// A whole picture decodes the same whatever bytes follow it, so the last one is decoded with and without some. False
// for any other kind of video, and for a stream that ends between two slices. Leaves the file's position alone.
bool is_hevc_cut_within_a_picture(const Descriptor& video);

}  // namespace camber
