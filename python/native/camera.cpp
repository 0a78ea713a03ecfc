#include "arrays.h"
#include "camera/rgb.h"
#include "camera/warper.h"
#include "device_tensor.h"

namespace camber::python {
namespace {

using Channels = std::array<float, 3>;
using Extent = std::optional<int64_t>;

std::string warp(const FrameArgument& frame, const NV12Layout& layout, const WarpMatrix& matrix, int64_t width,
                 int64_t height, bool luma_only, uint8_t interpolation, std::optional<uint8_t> fill,
                 const std::string& device, uintptr_t opencl_queue, nb::handle out) {
  HeldMemory held;
  const Warp view = {.matrix = matrix, .size = {width, height}, .interpolation = Interpolation{interpolation}};
  const WarpJob job = {frame.laid_out_as(layout), &layout, view, luma_only ? Planes::Luma : Planes::Yuv420, fill};
  const OutputBuffer destination = held.output(out);
  const WithoutGil unlocked;
  return warp_on(device, job, destination, handle_at(opencl_queue));
}

nb::object warp_queue(const std::string& device) {
  const Queue* queue = [&] {
    const WithoutGil unlocked;
    return queue_of_warps_on(device);
  }();
  return to_python(queue);
}

// Python passes each enumerator as its number.
void warp_picture(const FrameArgument& frame, const NV12Layout& layout, int64_t width, int64_t height, uint8_t order,
                  bool channels_last, uint8_t fit, uint8_t fill, const Channels& mean, const Channels& deviation,
                  uint8_t color_matrix, bool full_range, bool as_floats, nb::handle out) {
  const Frame source = frame.laid_out_as(layout).bytes;
  const BorrowedMemory destination(out, BorrowedMemory::Access::Write);
  const RgbFormat format = {{width, height}, ChannelOrder{order}, channels_last, Fit{fit}, fill, mean, deviation};
  const ColorSpace colors = {ColorMatrix{color_matrix}, full_range};
  const std::span<uint8_t> bytes = destination.bytes();
  const WithoutGil unlocked;
  if (!as_floats) return warp_rgb(source, layout, colors, format, bytes);
  warp_rgb(source, layout, colors, format,
           std::span(reinterpret_cast<float*>(bytes.data()), bytes.size() / sizeof(float)));
}

nb::tuple placement(const NV12Layout& layout, int64_t width, int64_t height, uint8_t fit) {
  const auto [left, top, size] = placement_of(layout.size(), {.size = {width, height}, .fit = Fit{fit}});
  return nb::make_tuple(left, top, size.width, size.height);
}

}  // namespace

void bind_camera(nb::module_& module) {
  nb::class_<NV12Layout>(module, "NV12Layout")
      .def("__init__", [](NV12Layout* self, int64_t width, int64_t height, Extent stride, Extent y_height,
                          Extent uv_offset) { new (self) NV12Layout({width, height}, {stride, y_height, uv_offset}); })
      .def_static("comma", [](int64_t width, int64_t height) { return NV12Layout::comma({width, height}); })
      .def_prop_ro("width", [](const NV12Layout& layout) { return layout.size().width; })
      .def_prop_ro("height", [](const NV12Layout& layout) { return layout.size().height; })
      .def_prop_ro("stride", &NV12Layout::stride)
      .def_prop_ro("uv_offset", &NV12Layout::uv_offset)
      .def_prop_ro("size", &NV12Layout::buffer_bytes);

  module.attr("max_image_extent") = kMaxImageExtent;
  module.def("warp", warp);
  module.def("warp_queue", warp_queue);
  module.def("warp_picture", warp_picture);
  module.def("placement", placement);
}

}  // namespace camber::python
