#include "openpilot/compose/generation.h"

#include <algorithm>

#include "compiler/onnx/describe.h"
#include "openpilot/compose/roles.h"
#include "openpilot/model/heads.h"
#include "openpilot/model/ports.h"

namespace camber::openpilot {
namespace {

// Of all the files together.
struct Ports {
  explicit Ports(std::span<const Path> files) {
    for (const Path& file : files) {
      const OnnxDescription model = describe_onnx(file);
      inputs.insert(inputs.end(), model.inputs.begin(), model.inputs.end());
      heads.insert(heads.end(), model.output_slices.begin(), model.output_slices.end());
    }
  }

  const DeclaredTensor* input(std::string_view name) const {
    const auto found = std::ranges::find(inputs, name, &DeclaredTensor::name);
    return found == inputs.end() ? nullptr : &*found;
  }

  bool takes(std::string_view name) const { return input(name) != nullptr; }
  bool gives(std::string_view head) const { return find_head(heads, head) != nullptr; }

  // Zero unless the input is there, and is a history.
  int64_t rows_of(std::string_view name) const {
    const DeclaredTensor* history = input(name);
    if (history == nullptr || !history->shape || history->shape->size() < 3) return 0;
    return (*history->shape)[1].size.value_or(0);
  }

  std::vector<DeclaredTensor> inputs;
  std::vector<OutputSlice> heads;
};

// Each of these names was gone before tinygrad's warp came.
bool was_warped_by_opencl(const Ports& ports) {
  return ports.takes("input_imgs") || ports.takes(kLateralControlInput) ||
         (ports.rows_of("desire") > 1 && !ports.takes(kActionTimesInput));
}

void add_driving_settings(const Ports& ports, Properties& settings) {
  const bool keeps_own_history =
      std::ranges::any_of(ports.inputs, [](const DeclaredTensor& input) { return input.name.starts_with("state_"); });
  const bool sees_every_step = ports.rows_of("features_buffer") >= kRowsAtFullRate;
  if (keeps_own_history && ports.gives("action")) settings.emplace("action", "lateral-accel");
  if (!keeps_own_history && !ports.takes(kActionTimesInput)) settings.emplace("latency", "0.05");
  if (!keeps_own_history && was_warped_by_opencl(ports)) settings.emplace("warp", "bilinear");
  if (ports.takes(kLateralControlInput)) settings.emplace("steer_margin", sees_every_step ? "0.2" : "0");
  if (ports.takes(kPluralCurvatureInput)) settings.emplace("prev_curvature", "feed");
  // openpilot 0.9.6 brought both this input and the clamp.
  if (sees_every_step && !ports.takes(kLateralControlInput)) settings.emplace("border", "zero");
}

}  // namespace

Properties with_settings_of_generation(std::span<const Path> files, Properties given) {
  const Ports ports(files);
  if (const DeclaredTensor* cabin = ports.input(kCabinInput)) {
    // Of the files that name no heads, only those of 0.9 take floats.
    if (cabin->dtype != "uint8" && ports.heads.empty()) given.emplace("luma", "0-1");
  } else {
    add_driving_settings(ports, given);
  }
  if (const auto warp = given.find("warp"); warp != given.end() && warp->second == "bilinear") {
    given.emplace("border", "edge");
  }
  return given;
}

}  // namespace camber::openpilot
