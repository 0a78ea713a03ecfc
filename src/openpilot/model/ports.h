// The inputs and the output that an artifact compiled with --openpilot has, whatever the model's generation.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

namespace camber::openpilot {

// Driving, in the order in which the artifact lists them. The model's other inputs follow under their own names.
inline constexpr const char* kFramesInput = "new_img";              // uint8 [2,6,H,W]: narrow, then wide
inline constexpr const char* kDesireInput = "desire";               // float32 [8]: this step's pulse
inline constexpr const char* kTrafficInput = "traffic_convention";  // float32 [1,2]
inline constexpr const char* kActionTimesInput = "action_t";        // float32 [1,2]: lateral, longitudinal

// Only some driving models have these.
inline constexpr const char* kLateralControlInput = "lateral_control_params";  // float32 [1,2]: speed, delay
inline constexpr const char* kPreviousActionInput = "prev_action";  // float32 [1,2]: lateral, forward acceleration

// Driver monitoring, likewise.
inline constexpr const char* kCabinInput = "input_img";    // uint8 [1,1382400]
inline constexpr const char* kCalibrationInput = "calib";  // float32 [1,3]

// The first output of both: float32 [1,N], which the output slices divide into heads.
inline constexpr const char* kMainOutput = "outputs";

// Zeros are a fair value for an unknown input such as navigation, but not for one that holds earlier steps.
inline bool is_named_like_history(std::string_view input) {
  constexpr std::array<std::string_view, 5> kWords = {"prev", "last_", "state", "history", "buffer"};
  return std::ranges::any_of(kWords, [&](std::string_view word) { return input.find(word) != std::string_view::npos; });
}

inline constexpr int64_t kPlanesPerFrame = 6;
inline constexpr int64_t kDesireCount = 8;
inline constexpr int64_t kCabinWidth = 1440;
inline constexpr int64_t kCabinHeight = 960;

}  // namespace camber::openpilot
