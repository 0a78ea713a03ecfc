#include "openpilot/compose/driver_monitor.h"

#include "openpilot/compose/assembly.h"
#include "openpilot/model/ports.h"

namespace camber::openpilot {
namespace {

// The files of openpilot 0.9, and some of 0.10, name no heads, since the host code knew their places.
std::vector<OutputSlice> fixed_heads(const Part& part) {
  constexpr int64_t kSeat = 41;
  constexpr int64_t kFeatures = 512;
  constexpr int64_t kWithoutFeatures = 2 * kSeat + 2;
  constexpr int64_t kWithFeatures = kWithoutFeatures + kFeatures;
  constexpr int64_t kWithoutPoorVision = kWithFeatures - 1;
  const ir::Graph& graph = part.model.graph;
  const int64_t length = graph.outputs.empty() ? 0 : element_count(graph[graph.outputs.front().node].shape);
  if (length != kWithoutFeatures && length != kWithFeatures && length != kWithoutPoorVision) {
    reject(
        "expected {} to name its heads in the metadata property output_slices, or to give the {}, {} or {} values of "
        "openpilot's older models, but found no such property and {} values",
        part.name(), kWithoutFeatures, kWithoutPoorVision, kWithFeatures, length);
  }
  const std::vector<OutputSlice> seat = {{"face_descs", 0, 12},       {"face_prob", 12, 13},
                                         {"left_eye_prob", 21, 22},   {"right_eye_prob", 30, 31},
                                         {"left_blink_prob", 31, 32}, {"right_blink_prob", 32, 33},
                                         {"sunglasses_prob", 33, 34}, {"occluded_prob", 34, 35},
                                         {"ready_prob", 35, 39},      {"not_ready_prob", 39, kSeat}};
  const bool is_newest = length == kWithoutPoorVision;
  std::vector<OutputSlice> heads;
  for (const auto& [suffix, first] : {std::pair("_lhd", int64_t{0}), std::pair("_rhd", kSeat)}) {
    for (const OutputSlice& head : seat) {
      // openpilot no longer reads these two, so what they hold is unknown.
      if (is_newest && (head.name == "occluded_prob" || head.name == "ready_prob")) continue;
      heads.push_back({head.name + suffix, first + head.start, first + head.stop});
    }
  }
  const auto append = [&](const char* name, int64_t size) {
    const int64_t start = heads.back().stop;
    heads.push_back({name, start, start + size});
  };
  if (!is_newest) append("poor_vision_prob", 1);
  append("wheel_on_right", 1);
  if (length != kWithoutFeatures) append("features", kFeatures);
  return heads;
}

ir::Value scaled_to_one(const ir::Value& image, const TensorSpec& wanted) {
  if (!is_float(wanted.dtype)) reject("the setting luma=0-1 needs a floating-point image, and this model takes uint8");
  return ir::elementwise({ir::cast(image, DType::F32)}, [](const std::vector<ir::Expr>& x) { return x[0] / 255; });
}

}  // namespace

Model compose_driver_monitor(Part part, const Settings& settings) {
  if (part.model.output_slices.empty()) part.model.output_slices = fixed_heads(part);
  Assembly assembly(Pipeline::DriverMonitor);
  const ir::Value image = assembly.input(kCabinInput, DType::U8, {1, kCabinWidth * kCabinHeight});
  const ir::Value calibration = assembly.input(kCalibrationInput, DType::F32, {1, 3});
  assembly.add(part, [&](const PartInput& input) -> std::optional<ir::Value> {
    if (input.role == Role::CabinImage) return settings.luma_up_to_one ? scaled_to_one(image, input.spec) : image;
    if (input.role == Role::Calibration) return calibration;
    return std::nullopt;
  });
  return std::move(assembly).finish();
}

}  // namespace camber::openpilot
