#include "bindings.h"
#include "camera/warp.h"

namespace camber::python {
namespace {

using Extent = std::optional<int64_t>;

void warp(nb::handle frame, const NV12Layout& layout, const WarpMatrix& matrix, int64_t width, int64_t height,
          bool luma_only, std::optional<uint8_t> fill, nb::handle out) {
  const BorrowedMemory source(frame);
  const BorrowedMemory destination(out, BorrowedMemory::Access::Write);
  const Warp view = {.matrix = matrix, .size = {width, height}};
  const nb::gil_scoped_release unlocked;
  if (luma_only) return warp_luma(source.bytes(), layout, view, fill, destination.bytes());
  warp_yuv420(source.bytes(), layout, view, destination.bytes());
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
}

}  // namespace camber::python
