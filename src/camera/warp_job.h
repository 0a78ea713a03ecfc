// A warp with all its arguments, for whichever device is to run it.
#pragma once

#include <concepts>
#include <variant>

#include "camera/rgb.h"
#include "runtime/step.h"

namespace camber {

// Of a frame in a device's memory, the host uses only the address and the size.
struct LocatedFrame {
  LocatedFrame() = default;
  template <std::convertible_to<FrameBuffers> Bytes>
  LocatedFrame(const Bytes& given, Location where = Location::Host) : bytes(given), location(where) {}

  FrameBuffers bytes;
  Location location = Location::Host;
};

inline LocatedFrame frame_in(const InputBuffer& buffer) {
  return {Frame(static_cast<const uint8_t*>(buffer.data), buffer.size), buffer.location};
}

// What openpilot's models see.
struct YuvView {
  Warp warp;
  Planes planes = Planes::Yuv420;
  std::optional<uint8_t> fill;  // only for luma
};

struct WarpJob {
  LocatedFrame frame;
  const FrameLayout* layout = nullptr;
  std::variant<YuvView, RgbPicture> view;
};

}  // namespace camber
