#include "camera/rgb.h"
#include "camera/warper.h"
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

// The C constants count up as the enumerators do.
template <class Enum>
Enum enumerator(int64_t number, Enum last, const char* name) {
  if (number < 0 || number > static_cast<int64_t>(last)) reject("there is no {} numbered {}", name, number);
  return static_cast<Enum>(number);
}

camber_picture_options picture_options(const camber_picture_options* options) {
  return CAMBER_READ_STRUCT(required(options, "the picture's description"), camber_picture_options,
                            CAMBER_PICTURE_OPTIONS_INIT, full_range);
}

RgbFormat format_of(const camber_picture_options& options) {
  if (!std::in_range<uint8_t>(options.fill)) reject("a fill is from 0 to 255, not {}", options.fill);
  return {.size = {options.width, options.height},
          .order = enumerator(options.order, ChannelOrder::Bgr, "channel order"),
          .channels_last = options.channels_last != 0,
          .fit = enumerator(options.fit, Fit::LetterboxTopLeft, "fit"),
          .fill = static_cast<uint8_t>(options.fill),
          .mean = std::to_array(options.mean),
          .deviation = std::to_array(options.deviation)};
}

template <class T>
std::span<T> elements_of(void* data, size_t size) {
  if (reinterpret_cast<uintptr_t>(required(data, "the warp's output")) % sizeof(T) != 0 || size % sizeof(T) != 0) {
    reject("the address and the size of the warp's output must be multiples of {}", sizeof(T));
  }
  return {static_cast<T*>(data), size / sizeof(T)};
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
    const auto given = CAMBER_READ_STRUCT(options, camber_warp_options, CAMBER_WARP_OPTIONS_INIT, interpolation);
    const std::optional<uint8_t> fill = fill_of(given);
    const Warp warp = {
        .matrix = matrix_of(matrix),
        .size = {given.width, given.height},
        .interpolation = enumerator(given.interpolation, Interpolation::BilinearClamped, "interpolation")};
    const std::span<uint8_t> bytes = elements_of<uint8_t>(view, view_size);
    if (given.planes != CAMBER_PLANES_YUV420 && given.planes != CAMBER_PLANES_LUMA) {
      reject("there are no planes numbered {}", given.planes);
    }
    const NV12Layout nv12 = layout_of(layout);
    const LocatedFrame located(frame_of(frame), location_of(given.frame_location));
    const std::string note =
        warp_on(given.device == nullptr ? "auto" : given.device,
                {located, &nv12, warp, static_cast<Planes>(given.planes), fill},
                {bytes.data(), bytes.size(), location_of(given.view_location)}, given.opencl_queue);
    if (!note.empty()) leave_note(note);
  });
}

camber_status camber_warp_picture(camber_frame frame, const camber_nv12_layout* layout,
                                  const camber_picture_options* options, void* picture, size_t picture_size) {
  return guarded([&] {
    const camber_picture_options given = picture_options(options);
    const ColorSpace colors = {enumerator(given.color_matrix, ColorMatrix::Bt2020, "colour matrix"),
                               given.full_range != 0};
    const auto write = [&](auto values) {
      warp_rgb(frame_of(frame), layout_of(layout), colors, format_of(given), values);
    };
    switch (given.dtype) {
      case CAMBER_FLOAT32: return write(elements_of<float>(picture, picture_size));
      case CAMBER_UINT8: return write(elements_of<uint8_t>(picture, picture_size));
      default: reject("a picture is CAMBER_FLOAT32 or CAMBER_UINT8, not of the type numbered {}", given.dtype);
    }
  });
}

camber_status camber_picture_placement(const camber_nv12_layout* layout, const camber_picture_options* options,
                                       int64_t placement[4]) {
  return guarded([&] {
    const auto [left, top, size] = placement_of(layout_of(layout).size(), format_of(picture_options(options)));
    std::ranges::copy(std::array{left, top, size.width, size.height}, required(placement, "the placement"));
  });
}
