#include "openpilot/step/stepper.h"

#include <algorithm>
#include <cmath>

#include "openpilot/model/ports.h"

namespace camber::openpilot {
namespace {

const char* describe(Pipeline pipeline) { return pipeline == Pipeline::Driving ? "driving" : "driver-monitoring"; }

std::vector<OutputSlice> checked_heads(const Interface& interface, Pipeline pipeline) {
  if (interface.pipeline == Pipeline::None) reject("this artifact was compiled without --openpilot");
  if (interface.pipeline != pipeline) {
    reject("expected a {} model, but this is a {} one", describe(pipeline), describe(interface.pipeline));
  }
  if (has_free_sizes(interface)) reject("openpilot's pipelines take no model with free sizes");
  const auto fits = [&](const OutputSlice& head) {
    return 0 <= head.start && head.start <= head.stop && head.stop <= element_count(interface.outputs[0].shape);
  };
  if (interface.outputs.empty() || interface.outputs[0].dtype != DType::F32 ||
      !std::ranges::all_of(interface.output_slices, fits)) {
    reject("this artifact's heads do not fit its output; compile it again");
  }
  return interface.output_slices;
}

}  // namespace

Stepper::Stepper(Session session, Pipeline pipeline, const std::string& warp_device)
    : session_(std::move(session)),
      parser_(checked_heads(session_.interface(), pipeline), pipeline, result_),
      warper_(warp_device, session_.queue()) {
  for (const TensorSpec& input : session_.interface().inputs) {
    inputs_.push_back({std::vector<std::byte>(input.bytes()),
                       is_named_like_history(input.name) ? Source::Caller : Source::CallerOrDefault});
  }
  input_buffers_.resize(inputs_.size());
  for (const TensorSpec& output : session_.interface().outputs) {
    if (!output.sizes.empty()) reject("the output {} has no fixed shape, as openpilot's have", in_quotes(output.name));
    const auto bytes =
        result_.add<std::byte>(output_buffers_.empty() ? "raw" : output.name, output.shape, output.dtype);
    output_buffers_.push_back({bytes.data(), bytes.size()});
  }
}

const TensorSpec* Stepper::find_input(std::string_view name) const {
  const std::vector<TensorSpec>& inputs = session_.interface().inputs;
  const auto input = std::ranges::find(inputs, name, &TensorSpec::name);
  return input == inputs.end() ? nullptr : &*input;
}

size_t Stepper::index_of(std::string_view input) const {
  const std::vector<TensorSpec>& inputs = session_.interface().inputs;
  const TensorSpec* spec = find_input(input);
  if (spec == nullptr) {
    reject("the model has no input {}; it has {}", in_quotes(input),
           joined(inputs, ", ", [](const TensorSpec& each) { return in_quotes(each.name); }));
  }
  return spec - inputs.data();
}

std::byte* Stepper::claim_bytes(std::string_view name, DType dtype, int64_t count) {
  const size_t index = index_of(name);
  const TensorSpec& spec = session_.interface().inputs[index];
  if (spec.dtype != dtype || element_count(spec.shape) != count) {
    reject("expected the input {} to be {} values of {}, but found {} {}", in_quotes(name), count, name_of(dtype),
           name_of(spec.dtype), to_string(spec.shape));
  }
  inputs_[index].source = Source::Pipeline;
  return inputs_[index].bytes.data();
}

std::span<float> Stepper::offer(std::string_view name, int64_t count) {
  const TensorSpec* spec = find_input(name);
  if (spec == nullptr || spec->dtype != DType::F32 || element_count(spec->shape) != count) return {};
  const std::span<float> values = claim<float>(name, DType::F32, count);
  inputs_[index_of(name)].source = Source::CallerOrDefault;
  return values;
}

void Stepper::claim_for_warps(std::string_view name, int64_t count, std::span<const FrameLayout> layouts) {
  claim_bytes(name, DType::U8, count);
  warped_input_ = index_of(name);
  inputs_[warped_input_] = {.source = Source::Pipeline};  // the warper holds its bytes
  reserve_frames(layouts);
}

void Stepper::reserve_frames(std::span<const FrameLayout> layouts) {
  warper_.reserve(session_.interface().inputs[warped_input_].bytes(), layouts);
}

StepStatus Stepper::step(std::span<const WarpJob> warps, std::span<const NamedInput> others) {
  for (size_t i = 0; i < inputs_.size(); ++i) input_buffers_[i] = {inputs_[i].bytes.data(), inputs_[i].bytes.size()};
  for (const NamedInput& other : others) {
    const size_t index = index_of(other.name);
    if (inputs_[index].source == Source::Pipeline) {
      reject("the input {} follows from the step's other arguments, and cannot be set by name", in_quotes(other.name));
    }
    input_buffers_[index] = other.buffer;
  }
  for (size_t i = 0; i < inputs_.size(); ++i) {
    if (inputs_[i].source != Source::Caller || input_buffers_[i].data != inputs_[i].bytes.data()) continue;
    reject(
        "the input {} holds history that this artifact does not keep; give it at every step, or compile the model "
        "again, if need be with --state or --bind for it",
        in_quotes(session_.interface().inputs[i].name));
  }
  const StepStatus status = warp_and_run(warps);
  if (status == StepStatus::Committed) {
    parser_.parse({static_cast<const float*>(output_buffers_[0].data), output_buffers_[0].size / sizeof(float)});
  }
  return status;
}

StepStatus Stepper::warp_and_run(std::span<const WarpJob> warps) {
  const Deadline deadline = session_.start_deadline();
  input_buffers_[warped_input_] = warper_.run(warps, deadline);
  try {
    return session_.step(input_buffers_, output_buffers_, StepGuard::NanInStateOrNonFiniteOutput, deadline);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::BadInput) warper_.settle(deadline);  // the caller may free the frames next
    throw;
  }
}

void require_finite(double value, const char* name) {
  if (!std::isfinite(value)) fail(ErrorKind::NonFinite, "{} is {}, so the step was not run", name, value);
}

void require_finite(const WarpMatrix& matrix) {
  for (const float element : matrix) require_finite(element, "an element of a transform, or of the calibration's,");
}

}  // namespace camber::openpilot
