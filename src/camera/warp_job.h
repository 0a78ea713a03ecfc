// A warp with all its arguments, for whichever device is to run it.
#pragma once

#include <concepts>

#include "camera/warp.h"
#include "runtime/step.h"

namespace camber {

// Of a frame in a device's memory, the host uses only the address and the size.
struct LocatedFrame {
  LocatedFrame() = default;
  template <std::convertible_to<Frame> Bytes>
  LocatedFrame(const Bytes& given, Location where = Location::Host) : bytes(given), location(where) {}

  Frame bytes;
  Location location = Location::Host;
};

inline LocatedFrame frame_in(const InputBuffer& buffer) {
  return {Frame(static_cast<const uint8_t*>(buffer.data), buffer.size), buffer.location};
}

struct WarpJob {
  LocatedFrame frame;
  const NV12Layout* layout = nullptr;
  Warp warp;
  Planes planes = Planes::Yuv420;
  std::optional<uint8_t> fill;  // only for luma
};

}  // namespace camber
