#include "cli/full/picture_model.h"

#include <cstring>

namespace camber::cli {
namespace {

RgbFormat fitted_to(const std::vector<TensorSpec>& inputs, RgbFormat format) {
  const auto describe = [](const TensorSpec& input) {
    return formatted("{} {} {}", in_quotes(input.name), name_of(input.dtype), to_string(input.shape));
  };
  if (inputs.size() != 1) {
    reject(
        "--image expected a model with one input, but this one takes {}; compile it with --bind or --state for the "
        "others",
        inputs.empty() ? "none" : joined(inputs, ", ", describe));
  }
  const TensorSpec& input = inputs.front();
  Shape shape = input.shape;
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
void spread_out(const TensorSpec& spec, int64_t length, std::byte* bytes) {
  const auto axis = spec.shape.begin() + *spec.bounded_axis;
  const size_t inner = element_count(Shape(axis + 1, spec.shape.end())) * size_of(spec.dtype);
  const size_t used = length * inner;
  const size_t room = *axis * inner;
  for (int64_t row = element_count(Shape(spec.shape.begin(), axis)) - 1; row >= 0 && used < room; --row) {
    std::memmove(bytes + row * room, bytes + row * used, used);
    std::memset(bytes + row * room + used, 0, room - used);
  }
}

}  // namespace

PictureModel::PictureModel(Session session, const NV12Layout& layout, ColorSpace colors, const RgbFormat& format)
    : session_(std::move(session)),
      layout_(layout),
      colors_(colors),
      format_(fitted_to(session_.interface().inputs, format)),
      picture_(session_.interface().inputs.front().bytes()) {
  for (const TensorSpec& output : session_.interface().outputs) {
    const std::span<std::byte> bytes = result_.add<std::byte>(output.name, output.shape, output.dtype);
    outputs_.push_back({bytes.data(), bytes.size()});
    lengths_.push_back(output.bounded_axis ? result_.add<int64_t>(output.name + "_length", {1}, DType::I64)
                                           : std::span<int64_t>());
  }
}

StepStatus PictureModel::step(Frame frame) {
  if (session_.interface().inputs.front().dtype == DType::U8) {
    warp_rgb(frame, layout_, colors_, format_, picture_);
  } else {
    warp_rgb(frame, layout_, colors_, format_,
             {reinterpret_cast<float*>(picture_.data()), picture_.size() / sizeof(float)});
  }
  const InputBuffer input = {picture_.data(), picture_.size()};
  const StepStatus status = session_.step({&input, 1}, outputs_);
  for (size_t i = 0; i < outputs_.size(); ++i) {
    if (lengths_[i].empty()) continue;
    const TensorSpec& spec = session_.interface().outputs[i];
    lengths_[i][0] = session_.output_shape(i)[*spec.bounded_axis];
    spread_out(spec, lengths_[i][0], static_cast<std::byte*>(outputs_[i].data));
  }
  return status;
}

}  // namespace camber::cli
