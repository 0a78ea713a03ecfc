#include "openpilot/compose/roles.h"

#include <algorithm>

#include "compiler/onnx/slices.h"
#include "openpilot/model/ports.h"

namespace camber::openpilot {
namespace {

Role role_of(const std::string& name, const ir::Graph& graph, const Properties& settings) {
  const auto contains = [&](const char* word) { return name.find(word) != std::string::npos; };
  if (std::ranges::count(graph.outputs, next_of(name), &ir::Port::name) > 0) return Role::State;
  if (name == kCabinInput) return Role::CabinImage;
  if (name == kCalibrationInput) return Role::Calibration;
  if (name == kFramesInput || name == "warped") return Role::NewestFrames;
  if (name == kTrafficInput) return Role::TrafficConvention;
  if (name == kActionTimesInput) return Role::ActionTimes;
  if (name == "features_buffer") return Role::Features;
  if (name == "prev_desired_curv") return Role::PreviousCurvature;
  // Options that were stored without this setting leave the input to the caller.
  if (name == kPluralCurvatureInput && settings.contains("prev_curvature")) return Role::PreviousCurvature;
  if (name.starts_with("desire")) return Role::Desire;
  if (contains("img")) return contains("big") ? Role::WideFrames : Role::NarrowFrames;
  return Role::Other;
}

bool is_image(Role role) {
  return role == Role::NarrowFrames || role == Role::WideFrames || role == Role::NewestFrames ||
         role == Role::CabinImage;
}

struct Expectation {
  bool met = true;
  const char* shape = "";
};

Expectation expectation_of(Role role, const Shape& shape) {
  const int64_t size = element_count(shape);
  const bool is_frames = shape.size() == 4 && size > 0;
  const bool is_history = shape.size() >= 3 && size > 0 && shape[0] == 1;
  switch (role) {
    case Role::NarrowFrames:
    case Role::WideFrames:
      return {is_frames && shape[0] == 1 && shape[1] % kPlanesPerFrame == 0, "[1,6*frames,height,width]"};
    case Role::NewestFrames: return {is_frames && shape[0] == 2 && shape[1] == kPlanesPerFrame, "[2,6,height,width]"};
    case Role::Desire:
      return {size == kDesireCount || (is_history && size == shape[1] * kDesireCount), "[8] or [1,rows,8]"};
    case Role::TrafficConvention:
    case Role::ActionTimes: return {size == 2, "[1,2]"};
    case Role::Features: return {is_history, "[1,rows,width]"};
    case Role::PreviousCurvature: return {shape.size() >= 2 && size > 0 && size == shape[1], "[1,rows,1]"};
    case Role::CabinImage: return {size == kCabinWidth * kCabinHeight, "[1,1382400], which is 1440x960 luma"};
    case Role::Calibration: return {size == 3, "[1,3]"};
    case Role::State:
    case Role::Other: break;
  }
  return {};
}

void check_input(const PartInput& input, const Part& part) {
  const TensorSpec& spec = input.spec;
  if (spec.name.starts_with("state_") && input.role != Role::State) {
    reject("expected {} to have an output {} that feeds its input {}, but found none", part.name(),
           in_quotes(next_of(spec.name)), in_quotes(spec.name));
  }
  if (input.role == Role::State || input.role == Role::Other) return;
  if (input.role == Role::CabinImage && spec.shape.size() == 4 && spec.shape[1] == kPlanesPerFrame) {
    reject(
        "expected the input {} of {} to be 1440x960 luma, [1,1382400], but found {}, as in the driver-monitoring "
        "models from before openpilot 0.9, whose crop and heads camber does not know; compile it without --openpilot",
        in_quotes(spec.name), part.name(), to_string(spec.shape));
  }
  if (const Expectation expected = expectation_of(input.role, spec.shape); !expected.met) {
    reject("expected the input {} of {} to have the shape {}, but found {}", in_quotes(spec.name), part.name(),
           expected.shape, to_string(spec.shape));
  }
  if (!is_float(spec.dtype) && !(is_image(input.role) && spec.dtype == DType::U8)) {
    reject("expected the input {} of {} to be {}floating-point, but found {}", in_quotes(spec.name), part.name(),
           is_image(input.role) ? "uint8 or " : "", name_of(spec.dtype));
  }
  if (const PartInput* rival = part.find(input.role)) {
    reject("the inputs {} and {} of {} have the same role, and openpilot has only one such input",
           in_quotes(rival->spec.name), in_quotes(spec.name), part.name());
  }
}

// Slices index a model's first output, but openpilot finds the heads by name, wherever they are listed.
void put_heads_first(Model& model) {
  std::vector<ir::Port>& outputs = model.graph.outputs;
  const auto heads = std::ranges::find(outputs, kMainOutput, &ir::Port::name);
  if (heads == outputs.begin() || heads == outputs.end()) return;
  std::rotate(outputs.begin(), heads, heads + 1);
  model.output_slices = onnx::output_slices_of(model.metadata, element_count(model.graph[outputs.front().node].shape));
}

}  // namespace

Part::Part(Model imported, const Properties& settings) : model(std::move(imported)) {
  put_heads_first(model);
  const ir::Graph& graph = model.graph;
  for (const ir::Port& port : graph.inputs) {
    const ir::Node& node = graph[port.node];
    PartInput input = {{port.name, node.dtype, node.shape, port.declared_dtype}, role_of(port.name, graph, settings)};
    check_input(input, *this);
    inputs.push_back(std::move(input));
  }
}

const PartInput* Part::find(Role role) const {
  const auto input = std::ranges::find(inputs, role, &PartInput::role);
  return input == inputs.end() ? nullptr : &*input;
}

const PartInput* Part::road_camera() const {
  for (const Role role : {Role::NewestFrames, Role::NarrowFrames, Role::WideFrames}) {
    if (const PartInput* input = find(role)) return input;
  }
  return nullptr;
}

std::string Part::name() const { return model.sources.empty() ? "the model" : in_quotes(model.sources.front().name); }

std::string Part::describe_inputs() const {
  const auto describe = [](const PartInput& input) {
    return formatted("{} {}", in_quotes(input.spec.name), to_string(input.spec.shape));
  };
  return formatted("{} takes {}", name(), inputs.empty() ? "nothing" : joined(inputs, ", ", describe));
}

}  // namespace camber::openpilot
