#include "arrays.h"
#include "base/nv12.h"
#include "camera/warper.h"
#include "device_tensor.h"

namespace camber::python {
namespace {

using Channels = std::array<float, 3>;
using Extent = std::optional<int64_t>;
using Region = std::optional<std::array<int64_t, 4>>;
using PerPlane = std::vector<int64_t>;

// Python passes each enumerator as its number.
void make_view(YuvView* self, const WarpMatrix& matrix, int64_t width, int64_t height, bool luma_only,
               uint8_t interpolation, std::optional<uint8_t> fill) {
  new (self) YuvView{{.matrix = matrix, .size = {width, height}, .interpolation = Interpolation{interpolation}},
                     luma_only ? Planes::Luma : Planes::Yuv420,
                     fill};
}

std::optional<Rectangle> rectangle_of(const Region& region) {
  if (!region) return std::nullopt;
  const auto [left, top, width, height] = *region;
  return Rectangle{left, top, {width, height}};
}

void make_picture(RgbPicture* self, const std::optional<WarpMatrix>& matrix, int64_t width, int64_t height,
                  uint8_t order, bool channels_last, uint8_t fit, std::optional<uint8_t> fill, const Channels& mean,
                  const Channels& deviation, const Region& region, uint8_t color_matrix, bool full_range,
                  bool is_float) {
  new (self) RgbPicture{{{width, height},
                         ChannelOrder{order},
                         channels_last,
                         Fit{fit},
                         fill,
                         mean,
                         deviation,
                         rectangle_of(region),
                         matrix},
                        {ColorMatrix{color_matrix}, full_range},
                        is_float};
}

template <class View>
void warp(const FrameArgument& frame, const FrameLayout& layout, const View& view, const std::string& device,
          uintptr_t opencl_queue, nb::handle out) {
  HeldMemory held;
  const WarpJob job = {frame.laid_out_as(layout), &layout, view};
  const OutputBuffer destination = held.output(out);
  const WithoutGil unlocked;
  warp_on(device, job, destination, handle_at(opencl_queue));
}

nb::object warp_queue(const std::string& device) {
  const Queue* queue = [&] {
    const WithoutGil unlocked;
    return queue_of_warps_on(device);
  }();
  return to_python(queue);
}

nb::tuple placement(const FrameLayout& layout, int64_t width, int64_t height, uint8_t fit, const Region& region) {
  const auto [left, top, size] =
      placement_of(layout.size(), {.size = {width, height}, .fit = Fit{fit}, .region = rectangle_of(region)});
  return nb::make_tuple(left, top, size.width, size.height);
}

template <int64_t (FrameLayout::*kOfPlane)(int) const>
PerPlane per_plane(const FrameLayout& layout) {
  PerPlane values;
  for (int plane = 0; plane < layout.facts().plane_count; ++plane) values.push_back((layout.*kOfPlane)(plane));
  return values;
}

}  // namespace

void bind_camera(nb::module_& module) {
  nb::class_<FrameLayout>(module, "FrameLayout")
      .def("__init__",
           [](FrameLayout* self, int64_t width, int64_t height, uint8_t format, const PerPlane& strides,
              const PerPlane& offsets) {
             new (self) FrameLayout({width, height}, PixelFormat{format}, strides, offsets);
           })
      .def_static("nv12",
                  [](int64_t width, int64_t height, Extent stride, Extent y_height, Extent uv_offset) -> FrameLayout {
                    return NV12Layout({width, height}, {stride, y_height, uv_offset});
                  })
      .def_static("comma",
                  [](int64_t width, int64_t height) -> FrameLayout { return NV12Layout::comma({width, height}); })
      .def_prop_ro("width", [](const FrameLayout& layout) { return layout.size().width; })
      .def_prop_ro("height", [](const FrameLayout& layout) { return layout.size().height; })
      .def_prop_ro("format", [](const FrameLayout& layout) { return static_cast<int>(layout.format()); })
      .def_prop_ro("strides", per_plane<&FrameLayout::stride>)
      .def_prop_ro("offsets", per_plane<&FrameLayout::offset>)
      .def_prop_ro("size", &FrameLayout::buffer_bytes);
  nb::class_<YuvView>(module, "YuvView").def("__init__", make_view);
  nb::class_<RgbPicture>(module, "RgbPicture").def("__init__", make_picture);

  module.attr("max_image_extent") = kMaxImageExtent;
  module.def("warp", warp<YuvView>);
  module.def("warp", warp<RgbPicture>);
  module.def("warp_queue", warp_queue);
  module.def("placement", placement);
}

}  // namespace camber::python
