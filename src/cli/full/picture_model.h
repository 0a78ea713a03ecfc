// A model that was compiled without --openpilot and takes one RGB or BGR picture, stepped from camera frames.
#pragma once

#include <vector>

#include "camera/rgb.h"
#include "openpilot/step/result.h"
#include "runtime/session.h"

namespace camber::cli {

class PictureModel {
 public:
  // The size of the picture and the place of its channels follow from the model's input, whatever `format` says.
  PictureModel(Session session, const FrameLayout& layout, ColorSpace colors, const RgbFormat& format);

  // The model's outputs, under their own names. One of a bounded length is padded with zeros, and has a NAME_length.
  const openpilot::Result& result() const { return result_; }
  const RgbFormat& format() const { return format_; }

  [[nodiscard]] StepStatus step(Frame frame);

 private:
  Session session_;
  FrameLayout layout_;
  ColorSpace colors_;
  RgbFormat format_;
  Shape shape_;  // of the input
  StepSizes sizes_;
  std::vector<uint8_t> picture_;
  openpilot::Result result_;
  std::vector<OutputBuffer> outputs_;
  std::vector<std::span<int64_t>> lengths_;  // empty for an output of a fixed shape
};

}  // namespace camber::cli
