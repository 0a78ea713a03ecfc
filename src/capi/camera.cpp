#include "camera/warp.h"
#include "capi/boundary.h"

using namespace camber;
using namespace camber::capi;

namespace {

std::pair<Lens, Intrinsics> lens_and_intrinsics(camber_view view) {
  switch (view) {
    case CAMBER_VIEW_NARROW: return {Lens::Narrow, kNarrowView};
    case CAMBER_VIEW_WIDE: return {Lens::Wide, kWideView};
    case CAMBER_VIEW_CABIN: return {Lens::Cabin, kCabinView};
    default: reject("there is no view numbered {}", view);
  }
}

std::optional<uint8_t> fill_of(const camber_warp_options& options) {
  if (options.fill == -1) return std::nullopt;
  if (!std::in_range<uint8_t>(options.fill)) reject("a fill is from 0 to 255, or -1 for none, not {}", options.fill);
  if (options.planes == CAMBER_PLANES_YUV420) reject("a yuv420 warp takes no fill");
  return options.fill;
}

}  // namespace

camber_status camber_nv12_comma(int64_t width, int64_t height, camber_nv12_layout* layout, size_t* size) {
  return guarded([&] {
    const NV12Layout comma = NV12Layout::comma({width, height});
    *required(layout, "the layout") = {width, height, comma.stride(), comma.uv_offset()};
    if (size != nullptr) *size = comma.buffer_bytes();
  });
}

camber_status camber_warp_matrix(camber_view view, int64_t width, int64_t height, double focal,
                                 const float calibration[3], float matrix[9]) {
  return guarded([&] {
    const auto [lens, intrinsics] = lens_and_intrinsics(view);
    const auto camera = intrinsics_of(lens, NV12Layout({width, height}).size(), unless_zero(focal));
    if (!camera) reject("no known camera gives {}x{} frames, so pass its focal length in pixels", width, height);
    std::ranges::copy(warp_matrix(*camera, intrinsics, calibration_of(calibration)), required(matrix, "the matrix"));
  });
}

camber_status camber_warp(camber_frame frame, const camber_nv12_layout* layout, const float matrix[9],
                          const camber_warp_options* options, void* view, size_t view_size) {
  return guarded([&] {
    const auto given = CAMBER_READ_STRUCT(options, camber_warp_options, CAMBER_WARP_OPTIONS_INIT, fill);
    const std::optional<uint8_t> fill = fill_of(given);
    const Warp warp = {.matrix = matrix_of(matrix), .size = {given.width, given.height}};
    const std::span bytes(static_cast<uint8_t*>(required(view, "the view")), view_size);
    switch (given.planes) {
      case CAMBER_PLANES_YUV420: return warp_yuv420(frame_of(frame), layout_of(layout), warp, bytes);
      case CAMBER_PLANES_LUMA: return warp_luma(frame_of(frame), layout_of(layout), warp, fill, bytes);
      default: reject("there are no planes numbered {}", given.planes);
    }
  });
}
