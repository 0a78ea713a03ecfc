// Coded pictures with no container around them, and so with no timestamps.
#pragma once

#include <cstdint>
#include <optional>

#include "base/os/descriptor.h"

namespace camber {

enum class BareStream : uint8_t { H264, Hevc, Mjpeg };

// Goes by the first bytes of a regular file.
std::optional<BareStream> bare_stream_in(const Descriptor& file);

}  // namespace camber
