// in_cpp DRIVING CABIN: prints some of the lines that in_c does, by way of the C++ header.
#include <camber/camber.hpp>
#include <cstdio>
#include <vector>

#include "require.h"

namespace {

template <class T>
void print(const char* name, const T* values, size_t count) {
  std::printf("%s", name);
  for (size_t i = 0; i < count; ++i) std::printf(" %.9g", static_cast<double>(values[i]));
  std::printf("\n");
}

}  // namespace

int main(int /*count*/, char** words) {
  const camber::NV12Layout layout = {64, 32, 80, 0};
  const std::array<float, 3> calibration = {0.01F, 0.02F, -0.03F};
  std::vector<uint8_t> pixels(80 * 48);
  for (size_t i = 0; i < pixels.size(); ++i) pixels[i] = static_cast<uint8_t>(i * i % 251);

  const std::vector<uint8_t> black(1440 * 960);
  std::array<float, 32> heads = {};
  camber::Session(words[2]).step({camber::input(black), camber::input(calibration)}, {camber::output(heads)});
  print("outputs", heads.data(), heads.size());

  std::vector<uint8_t> view(6 * 128 * 256);
  const camber::Matrix matrix = camber::warp_matrix(CAMBER_VIEW_NARROW, layout, 100, calibration);
  camber::warp(camber::frame(pixels), layout, matrix, camber::output(view));
  print("view", view.data(), view.size());

  camber::MonitorOptions options;
  options.focal = 30;
  camber::DriverMonitor monitor(words[2], layout, options);
  camber::MonitorInputs inputs;
  inputs.frame = camber::frame(pixels);
  inputs.calibration = calibration.data();
  print("face_descs_lhd_std", monitor.step(inputs).floats("face_descs_lhd_std"), 6);

  camber::Session session(words[2]);
  const std::vector<int32_t> angles(3);
  const std::vector<camber_input> integers = {camber::input(black), camber::input(angles)};
  const std::array<std::byte, sizeof calibration> raw = {};
  std::array<uint32_t, 32> counts = {};
  session.step({camber::input(black), camber::input(raw)}, {camber::output(heads)});
  const bool refuses_mistakes =
      is_refused([&] { session.step(integers, {camber::output(heads)}); }, "is float32, but its buffer holds int32") &&
      is_refused([&] { session.step({camber::input(black), camber::input(raw)}, {camber::output(counts)}); },
                 "holds uint32") &&
      is_refused([&] { camber::warp(camber::frame(pixels), layout, matrix, camber::output(counts)); },
                 "another type") &&
      is_refused([&] { camber::Driving(words[1], layout).step({}); }, "");
  return refuses_mistakes ? 0 : 1;
}
