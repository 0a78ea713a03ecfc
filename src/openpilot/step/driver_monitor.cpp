#include "openpilot/step/driver_monitor.h"

#include <algorithm>

#include "camera/warp.h"
#include "openpilot/model/ports.h"

namespace camber::openpilot {
namespace {

constexpr uint8_t kBlack = 16;  // in video's range of luma

}  // namespace

DriverMonitor::DriverMonitor(Session session, const FrameLayout& layout, std::optional<double> focal,
                             const std::string& warp_device)
    : stepper_(std::move(session), Pipeline::DriverMonitor, warp_device),
      settings_(parse_settings(stepper_.session().plan().options.settings, Pipeline::DriverMonitor, {})),
      camera_(Lens::Cabin, layout, focal),
      calibration_(stepper_.claim<float>(kCalibrationInput, DType::F32, 3)) {
  stepper_.claim_for_warps(kCabinInput, kCabinWidth * kCabinHeight, {&layout, 1});
}

StepStatus DriverMonitor::step(LocatedFrame frame, const Calibration& calibration,
                               const std::optional<WarpMatrix>& transform) {
  const WarpMatrix matrix = transform ? *transform : camera_.matrix_for(kCabinView);
  require_finite(matrix);
  const std::optional<uint8_t> outside = settings_.bilinear_warp ? std::nullopt : std::optional(kBlack);
  const WarpJob warp = {frame, &camera_.layout(),
                        YuvView{warp_under(settings_, matrix, {kCabinWidth, kCabinHeight}), Planes::Luma, outside}};
  std::ranges::copy(std::array{calibration.roll, calibration.pitch, calibration.yaw}, calibration_.begin());
  return stepper_.step({&warp, 1});
}

void DriverMonitor::use_camera(const Camera& camera) {
  stepper_.reserve_frames({&camera.layout(), 1});
  camera_ = camera;
}

}  // namespace camber::openpilot
