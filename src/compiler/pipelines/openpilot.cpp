#include "compiler/pipelines/openpilot.h"

#include <algorithm>

#include "artifact/openpilot/heads.h"
#include "artifact/openpilot/ports.h"
#include "compiler/pipelines/assembly.h"
#include "compiler/pipelines/driving.h"

namespace camber {
namespace openpilot {
namespace {

bool has(const Part& part, Role role) { return part.find(role) != nullptr; }
bool sees_road(const Part& part) { return part.road_camera() != nullptr && !has(part, Role::CabinImage); }
bool sees_cabin(const Part& part) { return part.road_camera() == nullptr && has(part, Role::CabinImage); }

bool is_policy(const Part& part) {
  return part.road_camera() == nullptr && !has(part, Role::CabinImage) && has(part, Role::Features);
}

// It gives features, and has no way to read them back.
bool is_vision(const Part& part) {
  return sees_road(part) && !has(part, Role::Features) && !has(part, Role::State) &&
         find_head(part.model.output_slices, "hidden_state") != nullptr;
}

[[noreturn]] void refuse(std::string_view expected, const std::vector<Part>& parts) {
  reject("--openpilot expected {}, but {}", expected,
         joined(parts, "; and ", [](const Part& part) { return part.describe_inputs(); }));
}

// `parts` has those that see the road first.
Pipeline pipeline_of(const std::vector<Part>& parts) {
  const Part& first = parts.front();
  if (parts.size() == 2) {
    if (sees_road(first) && !has(first, Role::Features) && is_policy(parts.back())) return Pipeline::Driving;
    refuse("a vision model, which takes 'img', and a policy model, which takes 'features_buffer'", parts);
  }
  if (sees_cabin(first)) return Pipeline::DriverMonitor;
  if (is_policy(first)) refuse("the vision file (driving_vision.onnx) beside this policy model", parts);
  if (is_vision(first)) refuse("the policy file (driving_policy.onnx) beside this vision model", parts);
  if (sees_road(first)) return Pipeline::Driving;
  refuse(
      "a driving model, which takes 'img' [1,12,128,256] or 'new_img' [2,6,128,256], or a driver-monitoring model, "
      "which takes 'input_img' [1,1382400]",
      parts);
}

Model compose_driver_monitor(const Part& part) {
  Assembly assembly(Pipeline::DriverMonitor);
  const ir::Value image = assembly.input(kCabinInput, DType::U8, {1, kCabinWidth * kCabinHeight});
  const ir::Value calibration = assembly.input(kCalibrationInput, DType::F32, {1, 3});
  assembly.add(part, [&](const PartInput& input) -> std::optional<ir::Value> {
    if (input.role == Role::CabinImage) return image;
    if (input.role == Role::Calibration) return calibration;
    return std::nullopt;
  });
  return std::move(assembly).finish();
}

Model compose(std::vector<Part> parts, const Properties& properties) {
  if (!sees_road(parts.front())) std::ranges::reverse(parts);
  const Pipeline pipeline = pipeline_of(parts);
  std::vector<OutputSlice> heads;
  for (const Part& part : parts) std::ranges::copy(part.model.output_slices, std::back_inserter(heads));
  const Settings settings = parse_settings(properties, pipeline, heads);
  return pipeline == Pipeline::Driving ? compose_driving(parts, settings) : compose_driver_monitor(parts.front());
}

}  // namespace
}  // namespace openpilot

Model compose_openpilot(std::vector<Model> parts, const Properties& settings) {
  if (parts.empty() || parts.size() > 2) {
    reject("--openpilot expected one file, or a vision and a policy file, but found {}", parts.size());
  }
  std::vector<openpilot::Part> recognised;
  recognised.reserve(parts.size());
  for (Model& part : parts) recognised.emplace_back(std::move(part));
  return openpilot::compose(std::move(recognised), settings);
}

}  // namespace camber
