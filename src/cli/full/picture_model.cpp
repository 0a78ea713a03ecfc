#include "cli/full/picture_model.h"

#include <cstring>

namespace camber::cli {
namespace {

// A batch of one where that is free, and every other size at its upper bound.
Shape one_picture(const Interface& interface, const TensorSpec& input) {
  const Shape least = least_shape(interface, input);
  Shape shape = input.shape;
  for (size_t axis = 0; axis + 3 < shape.size(); ++axis)
    shape[axis] = std::min(shape[axis], std::max<int64_t>(least[axis], 1));
  return shape;
}

RgbFormat fitted_to(const Interface& interface, RgbFormat format) {
  const std::vector<TensorSpec>& inputs = interface.inputs;
  const auto describe = [&](const TensorSpec& input) {
    return formatted("{} {} {}", in_quotes(input.name), name_of(input.dtype), shape_text(interface, input));
  };
  if (inputs.size() != 1) {
    reject(
        "--image expected a model with one input, but this one takes {}; compile it with --bind or --state for the "
        "others",
        inputs.empty() ? "none" : joined(inputs, ", ", describe));
  }
  const TensorSpec& input = inputs.front();
  Shape shape = one_picture(interface, input);
  while (shape.size() > 3 && shape.front() == 1) shape.erase(shape.begin());
  if (shape.size() != 3 || (shape[0] != 3 && shape[2] != 3) ||
      (input.dtype != DType::F32 && input.dtype != DType::U8)) {
    reject("--image expected a float32 or uint8 input of [1,3,H,W] or [1,H,W,3], but found {}", describe(input));
  }
  format.channels_last = shape[0] != 3;
  format.size = format.channels_last ? ImageSize{shape[1], shape[0]} : ImageSize{shape[2], shape[1]};
  return format;
}

// Moves elements that lie densely at the front, `length` along the bounded axis, to their places in the full shape.
void spread_out(const Shape& full, DType dtype, size_t bounded, int64_t length, std::byte* bytes) {
  const auto axis = full.begin() + static_cast<ptrdiff_t>(bounded);
  const size_t inner = element_count(Shape(axis + 1, full.end())) * size_of(dtype);
  const size_t used = length * inner;
  const size_t room = *axis * inner;
  for (int64_t row = element_count(Shape(full.begin(), axis)) - 1; row >= 0 && used < room; --row) {
    std::memmove(bytes + row * room, bytes + row * used, used);
    std::memset(bytes + row * room + used, 0, room - used);
  }
}

}  // namespace

PictureModel::PictureModel(Session session, const FrameLayout& layout, ColorSpace colors, const RgbFormat& format)
    : session_(std::move(session)),
      layout_(layout),
      colors_(colors),
      format_(fitted_to(session_.interface(), format)),
      shape_(one_picture(session_.interface(), session_.interface().inputs.front())),
      sizes_(session_.interface()),
      picture_(byte_size(session_.interface().inputs.front().dtype, shape_)) {
  const Interface& interface = session_.interface();
  sizes_.choose(std::vector<Shape>(1, shape_));
  for (const TensorSpec& output : interface.outputs) {
    const std::optional<size_t> bounded = bounded_axis(interface, output);
    for (size_t axis = bounded.value_or(0) + 1; axis < output.shape.size(); ++axis) {
      if (!is_reported(interface, output, axis)) continue;
      reject("--image cannot record the output {}, since the data decides several of its sizes",
             in_quotes(output.name));
    }
    const std::span<std::byte> bytes = result_.add<std::byte>(output.name, sizes_.shape(output), output.dtype);
    outputs_.push_back({bytes.data(), bytes.size()});
    lengths_.push_back(bounded ? result_.add<int64_t>(output.name + "_length", {1}, DType::I64) : std::span<int64_t>());
  }
}

StepStatus PictureModel::step(Frame frame) {
  const bool is_float = session_.interface().inputs.front().dtype == DType::F32;
  warp_rgb(frame, layout_, {format_, colors_, is_float}, picture_);
  const InputBuffer input = {picture_.data(), picture_.size()};
  const ShapeView shape = shape_;
  const StepStatus status = session_.step({{&input, 1}, {&shape, 1}, outputs_});
  for (size_t i = 0; i < outputs_.size(); ++i) {
    const TensorSpec& spec = session_.interface().outputs[i];
    const std::optional<size_t> axis = bounded_axis(session_.interface(), spec);
    if (!axis) continue;
    lengths_[i][0] = session_.output_shape(i)[*axis];
    spread_out(sizes_.shape(spec), spec.dtype, *axis, lengths_[i][0], static_cast<std::byte*>(outputs_[i].data));
  }
  return status;
}

}  // namespace camber::cli
