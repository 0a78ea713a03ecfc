#include "base/nv12.h"
#include "camera/warper.h"
#include "capi/boundary.h"

// NOLINTBEGIN(google-global-names-in-headers): the C functions are global
using namespace camber;
using namespace camber::capi;
// NOLINTEND(google-global-names-in-headers)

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

camber_picture_options picture_options(const camber_picture_options* options) {
  return CAMBER_READ_STRUCT(required(options, "the picture's description"), camber_picture_options,
                            CAMBER_PICTURE_OPTIONS_INIT, full_range);
}

RgbFormat format_of(const camber_picture_options& options) {
  RgbFormat format = {.size = {options.width, options.height},
                      .order = enumerator(options.order, ChannelOrder::Bgr, "channel order"),
                      .channels_last = options.channels_last != 0,
                      .fit = enumerator(options.fit, Fit::Crop, "fit"),
                      .mean = std::to_array(options.mean),
                      .deviation = std::to_array(options.deviation)};
  if (std::in_range<uint8_t>(options.fill)) {
    format.fill = options.fill;
  } else if (options.fill != -1 || options.matrix == nullptr) {
    reject("a fill is from 0 to 255, or -1 for none under a matrix, not {}", options.fill);
  }
  const auto [left, top, width, height] = options.region;
  if ((left | top | width | height) != 0) format.region = {left, top, {width, height}};
  if (options.matrix != nullptr) format.matrix = matrix_of(options.matrix);
  return format;
}

// Both kinds of options say where a warp runs in the same words.
template <class Options, class View>
void run_warp(camber_frame frame, const FrameLayout& layout, const Options& given, const View& view, OutputBuffer out) {
  required(out.data, "the warp's output");
  warp_on(given.device == nullptr ? "auto" : given.device,
          {frame_of(frame, given.chroma, layout, given.frame_location), &layout, view}, out, given.opencl_queue);
}

void warp_view(camber_frame frame, const FrameLayout& layout, const float* matrix, const camber_warp_options* options,
               void* view, size_t view_size) {
  const auto given = CAMBER_READ_STRUCT(options, camber_warp_options, CAMBER_WARP_OPTIONS_INIT, interpolation);
  const std::optional<uint8_t> fill = fill_of(given);
  const Warp warp = {.matrix = matrix_of(matrix),
                     .size = {given.width, given.height},
                     .interpolation = enumerator(given.interpolation, Interpolation::BilinearClamped, "interpolation")};
  if (given.planes != CAMBER_PLANES_YUV420 && given.planes != CAMBER_PLANES_LUMA) {
    reject("there are no planes numbered {}", given.planes);
  }
  run_warp(frame, layout, given, YuvView{warp, static_cast<Planes>(given.planes), fill},
           {view, view_size, location_of(given.view_location)});
}

void warp_picture(camber_frame frame, const FrameLayout& layout, const camber_picture_options* options, void* picture,
                  size_t picture_size) {
  const camber_picture_options given = picture_options(options);
  const ColorSpace colors = {enumerator(given.color_matrix, ColorMatrix::Bt2020, "colour matrix"),
                             given.full_range != 0};
  if (given.dtype != CAMBER_FLOAT32 && given.dtype != CAMBER_UINT8) {
    reject("a picture is CAMBER_FLOAT32 or CAMBER_UINT8, not of the type numbered {}", given.dtype);
  }
  run_warp(frame, layout, given, RgbPicture{format_of(given), colors, given.dtype == CAMBER_FLOAT32},
           {picture, picture_size, location_of(given.picture_location)});
}

void write_placement(const FrameLayout& layout, const camber_picture_options* options, int64_t* placement) {
  const auto [left, top, size] = placement_of(layout.size(), format_of(picture_options(options)));
  std::ranges::copy(std::array{left, top, size.width, size.height}, required(placement, "the placement"));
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
    const auto camera = intrinsics_of(lens, FrameLayout({width, height}, PixelFormat::Gray).size(), unless_zero(focal));
    if (!camera) reject("no known camera gives {}x{} frames, so pass its focal length in pixels", width, height);
    std::ranges::copy(warp_matrix(*camera, intrinsics, calibration_of(calibration)), required(matrix, "the matrix"));
  });
}

camber_status camber_warp(camber_frame frame, const camber_nv12_layout* layout, const float matrix[9],
                          const camber_warp_options* options, void* view, size_t view_size) {
  return guarded([&] { warp_view(frame, layout_of(layout), matrix, options, view, view_size); });
}

camber_status camber_warp_picture(camber_frame frame, const camber_nv12_layout* layout,
                                  const camber_picture_options* options, void* picture, size_t picture_size) {
  return guarded([&] { warp_picture(frame, layout_of(layout), options, picture, picture_size); });
}

camber_status camber_picture_placement(const camber_nv12_layout* layout, const camber_picture_options* options,
                                       int64_t placement[4]) {
  return guarded([&] { write_placement(layout_of(layout), options, placement); });
}

camber_status camber_warp_any(camber_frame frame, const camber_frame_layout* layout, const float matrix[9],
                              const camber_warp_options* options, void* view, size_t view_size) {
  return guarded([&] { warp_view(frame, layout_of(layout), matrix, options, view, view_size); });
}

camber_status camber_warp_picture_any(camber_frame frame, const camber_frame_layout* layout,
                                      const camber_picture_options* options, void* picture, size_t picture_size) {
  return guarded([&] { warp_picture(frame, layout_of(layout), options, picture, picture_size); });
}

camber_status camber_picture_placement_any(const camber_frame_layout* layout, const camber_picture_options* options,
                                           int64_t placement[4]) {
  return guarded([&] { write_placement(layout_of(layout), options, placement); });
}
