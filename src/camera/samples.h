// A frame in the terms of frame_pixel.h.
#pragma once

#include "base/frame_layout.h"
#include "camera/frame_pixel.h"

namespace camber {

inline int kind_of(const FrameLayout& layout) {
  const FormatFacts& facts = layout.facts();
  if (facts.is_yuv) return facts.components[1].y_shift != 0 ? CAMBER_YUV420_FRAME : CAMBER_YUV422_FRAME;
  return facts.component_count == 1 ? CAMBER_GRAY_FRAME : CAMBER_RGB_FRAME;
}

inline CamberFrame samples_of(const FrameBuffers& frame, const FrameLayout& layout) {
  CamberFrame samples = {
      {}, kind_of(layout), static_cast<int>(layout.size().width), static_cast<int>(layout.size().height)};
  for (int i = 0; i < 3; ++i) {
    const Component& component = layout.facts().components[i];
    samples.components[i] = {layout.start_of(frame, component.plane) + component.offset,
                             static_cast<int>(layout.stride(component.plane)), component.step};
  }
  return samples;
}

// Whether camber_yuv420() gives that plane's bytes as they are stored, so that they can be read by their offsets.
inline bool stores_as_420(const CamberFrame& frame, int plane) {
  return plane == 0 ? frame.kind != CAMBER_RGB_FRAME : frame.kind == CAMBER_YUV420_FRAME;
}

}  // namespace camber
