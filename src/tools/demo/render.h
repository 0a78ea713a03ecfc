// Turns scenes into camera frames. The demo's drive and the model's training frames both come from here.
#pragma once

#include <cstdint>
#include <vector>

#include "base/nv12.h"
#include "camera/geometry.h"
#include "openpilot/overlay/canvas.h"
#include "tools/demo/scene.h"

namespace camber::demo {

// A level camera at the usual height.
class Renderer {
 public:
  Renderer(const NV12Layout& layout, const Intrinsics& camera);

  // BT.601 in video's range, valid until the next call.
  Frame render(const Scene& scene);

 private:
  void encode();

  NV12Layout layout_;
  Intrinsics camera_;
  Canvas canvas_;
  std::vector<uint8_t> frame_;
};

}  // namespace camber::demo
