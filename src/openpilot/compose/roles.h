// What each input of an openpilot model is for, judged by its name and checked against its shape.
#pragma once

#include <string>
#include <vector>

#include "compiler/model.h"

namespace camber::openpilot {

// A features_buffer with this many rows sees 20 Hz, and a shorter one 5 Hz.
inline constexpr int64_t kRowsAtFullRate = 99;

inline constexpr const char* kPluralCurvatureInput = "prev_desired_curvs";

enum class Role : uint8_t {
  NarrowFrames,  // the frames that the network sees, oldest first
  WideFrames,
  NewestFrames,  // one from each camera, for a model that queues them itself
  Desire,
  TrafficConvention,
  ActionTimes,
  Features,
  PreviousCurvature,
  CabinImage,
  Calibration,
  State,  // fed by the output next_<name>
  Other,
};

struct PartInput {
  TensorSpec spec;
  Role role = Role::Other;
};

// One ONNX file, with a role for each input.
struct Part {
  // An input that does not fit its role is bad input.
  Part(Model imported, const Properties& settings);

  const PartInput* find(Role role) const;  // null if it has none
  const PartInput* road_camera() const;    // likewise
  std::string name() const;                // quoted, for messages
  std::string describe_inputs() const;

  Model model;
  std::vector<PartInput> inputs;
};

inline std::string next_of(const std::string& state) { return "next_" + state; }

}  // namespace camber::openpilot
