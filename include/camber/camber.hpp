// The C API for C++17: handles that free themselves, and exceptions in place of statuses. camber.h says what each
// call and each field means.
#pragma once

#include <camber/camber.h>

#include <array>
#include <filesystem>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace camber {
inline namespace api {

class Error : public std::runtime_error {
 public:
  Error(camber_status status, const std::string& message) : std::runtime_error(message), status_(status) {}
  camber_status status() const { return status_; }

 private:
  camber_status status_;
};

inline void check(camber_status status) {
  if (status != CAMBER_OK) throw Error(status, camber_last_error());
}

// One of the C structs, at its defaults.
#define CAMBER_WITH_DEFAULTS(Name, Struct, defaults) \
  struct Name : Struct {                             \
    Name() : Struct defaults {}                      \
  }
CAMBER_WITH_DEFAULTS(LoadOptions, camber_load_options, CAMBER_LOAD_OPTIONS_INIT);
CAMBER_WITH_DEFAULTS(WarpOptions, camber_warp_options, CAMBER_WARP_OPTIONS_INIT);
CAMBER_WITH_DEFAULTS(PictureOptions, camber_picture_options, CAMBER_PICTURE_OPTIONS_INIT);
CAMBER_WITH_DEFAULTS(DrivingOptions, camber_driving_options, CAMBER_DRIVING_OPTIONS_INIT);
CAMBER_WITH_DEFAULTS(DrivingInputs, camber_driving_inputs, CAMBER_DRIVING_INPUTS_INIT);
CAMBER_WITH_DEFAULTS(MonitorOptions, camber_monitor_options, CAMBER_MONITOR_OPTIONS_INIT);
CAMBER_WITH_DEFAULTS(MonitorInputs, camber_monitor_inputs, CAMBER_MONITOR_INPUTS_INIT);
#undef CAMBER_WITH_DEFAULTS

using NV12Layout = camber_nv12_layout;
using Matrix = std::array<float, 9>;

enum class PixelFormat { Nv12, Nv21, I420, Yuyv, Uyvy, Rgb, Bgr, Gray };  // as CAMBER_FRAME_NV12 and the rest count

struct FrameLayout : camber_frame_layout {
  FrameLayout(int64_t columns, int64_t rows, PixelFormat pixels, int64_t stride = 0)
      : camber_frame_layout{sizeof(camber_frame_layout), columns, rows, static_cast<int64_t>(pixels), {stride}, {}} {}
};

namespace detail {

// Zero for what says nothing of a tensor's type: structs, and the three types that C++ uses for raw storage.
template <class Element>
constexpr camber_dtype dtype_of() {
  using T = std::remove_cv_t<Element>;
  if (std::is_same_v<T, float>) return CAMBER_FLOAT32;
  if (std::is_same_v<T, double>) return CAMBER_FLOAT64;
  if (std::is_same_v<T, bool>) return CAMBER_BOOL;
  if (std::is_same_v<T, signed char>) return CAMBER_INT8;
  if (std::is_integral_v<T> && sizeof(T) == 2) return std::is_signed_v<T> ? CAMBER_INT16 : CAMBER_UINT16;
  if (std::is_integral_v<T> && sizeof(T) == 4) return std::is_signed_v<T> ? CAMBER_INT32 : CAMBER_UINT32;
  if (std::is_integral_v<T> && sizeof(T) == 8) return std::is_signed_v<T> ? CAMBER_INT64 : CAMBER_UINT64;
  return 0;
}

inline void require_dtype(const camber_output& buffer, camber_dtype dtype) {
  const camber_location holding = buffer.location & ~CAMBER_IN_DEVICE_MEMORY;
  if (holding != 0 && holding != CAMBER_HOLDING(dtype)) {
    throw Error(CAMBER_BAD_INPUT, "the warp's output holds numbers of another type than the warp writes");
  }
}

inline PictureOptions options_for(PictureOptions options, const camber_output& picture) {
  require_dtype(picture, options.dtype);
  if (picture.location & CAMBER_IN_DEVICE_MEMORY) options.picture_location = CAMBER_IN_DEVICE_MEMORY;
  return options;
}

inline WarpOptions options_for(WarpOptions options, const camber_output& view) {
  require_dtype(view, CAMBER_UINT8);
  if (view.location & CAMBER_IN_DEVICE_MEMORY) options.view_location = CAMBER_IN_DEVICE_MEMORY;
  return options;
}

inline size_t index_of(const camber_model* model, const camber_tensor* (*tensor_at)(const camber_model*, size_t),
                       const char* role, std::string_view name) {
  for (size_t index = 0; tensor_at(model, index) != nullptr; ++index) {
    if (tensor_at(model, index)->name == name) return index;
  }
  throw Error(CAMBER_BAD_INPUT, std::string("the model has no ") + role + " named " + std::string(name));
}

}  // namespace detail

// These three view a contiguous container in host memory. A step refuses numbers of another type than the tensor's.
template <class Elements>
camber_input input(const Elements& elements) {
  using Element = std::remove_pointer_t<decltype(std::data(elements))>;
  return {std::data(elements), std::size(elements) * sizeof(Element),
          CAMBER_IN_HOST_MEMORY | CAMBER_HOLDING(detail::dtype_of<Element>())};
}

template <class Elements>
camber_output output(Elements& elements) {
  const camber_input view = input(elements);
  return {std::data(elements), view.size, view.location};
}

// Views a contiguous container of int64_t.
template <class Sizes>
camber_shape shape(const Sizes& sizes) {
  return {std::size(sizes), std::data(sizes)};
}

// These two name a container for Session::run. Without a shape, an input has its upper bounds.
template <class Elements>
camber_bound_input input(const char* name, const Elements& elements, camber_shape sizes = {}) {
  return {name, input(elements), sizes};
}

template <class Elements>
camber_bound_output output(const char* name, Elements& elements) {
  return {name, output(elements)};
}

// One of `rows` equal parts of a container in host memory, such as one picture of a batch.
template <class Elements>
camber_output output_row(Elements& elements, size_t row, size_t rows) {
  if (row >= rows || std::size(elements) % rows != 0) throw Error(CAMBER_BAD_INPUT, "the container has no such row");
  const camber_output whole = output(elements);
  return {std::data(elements) + std::size(elements) / rows * row, whole.size / rows, whole.location};
}

template <class Bytes>
camber_frame frame(const Bytes& bytes) {
  static_assert(sizeof(*std::data(bytes)) == 1, "a frame is made of bytes");
  return {std::data(bytes), std::size(bytes)};
}

inline NV12Layout comma_layout(int64_t width, int64_t height) {
  NV12Layout layout = {};
  check(camber_nv12_comma(width, height, &layout, nullptr));
  return layout;
}

inline Matrix warp_matrix(camber_view view, const NV12Layout& camera, double focal = 0,
                          const std::array<float, 3>& calibration = {}) {
  Matrix matrix = {};
  check(camber_warp_matrix(view, camera.width, camera.height, focal, calibration.data(), matrix.data()));
  return matrix;
}

inline Matrix warp_matrix(camber_view view, const FrameLayout& camera, double focal = 0,
                          const std::array<float, 3>& calibration = {}) {
  return warp_matrix(view, NV12Layout{camera.width, camera.height, 0, 0}, focal, calibration);
}

inline void warp(camber_frame source, const NV12Layout& layout, const Matrix& matrix, camber_output view,
                 WarpOptions options = {}) {
  options = detail::options_for(options, view);
  check(camber_warp(source, &layout, matrix.data(), &options, view.data, view.size));
}

inline void warp(camber_frame source, const FrameLayout& layout, const Matrix& matrix, camber_output view,
                 WarpOptions options = {}) {
  options = detail::options_for(options, view);
  check(camber_warp_any(source, &layout, matrix.data(), &options, view.data, view.size));
}

inline void warp_picture(camber_frame source, const NV12Layout& layout, const PictureOptions& options,
                         camber_output picture) {
  const PictureOptions located = detail::options_for(options, picture);
  check(camber_warp_picture(source, &layout, &located, picture.data, picture.size));
}

inline void warp_picture(camber_frame source, const FrameLayout& layout, const PictureOptions& options,
                         camber_output picture) {
  const PictureOptions located = detail::options_for(options, picture);
  check(camber_warp_picture_any(source, &layout, &located, picture.data, picture.size));
}

inline std::array<int64_t, 4> placement(const FrameLayout& layout, const PictureOptions& options) {
  std::array<int64_t, 4> place = {};
  check(camber_picture_placement_any(&layout, &options, place.data()));
  return place;
}

// A view of a pipeline's arrays, which each step overwrites.
class Result {
 public:
  explicit Result(const camber_result* result) : result_(result) {}

  size_t size() const { return camber_result_count(result_); }
  const camber_tensor* at(size_t index) const { return camber_result_at(result_, index); }
  const camber_tensor* find(const char* name) const { return camber_result_find(result_, name); }

  const float* floats(const char* name) const {
    const camber_tensor* field = find(name);
    if (field != nullptr && field->dtype == CAMBER_FLOAT32) return static_cast<const float*>(field->data);
    throw Error(CAMBER_BAD_INPUT, std::string("the result has no float32 array named ") + name);
  }

 private:
  const camber_result* result_;
};

template <class Handle, void (*Destroy)(Handle*)>
class Owner {
 public:
  Handle* handle() const { return handle_.get(); }

 protected:
  template <class Create, class... Arguments>
  Owner(Create create, const std::filesystem::path& path, const Arguments&... arguments) {
    Handle* created = nullptr;
    check(create(path.c_str(), &arguments..., &created));
    handle_.reset(created);
  }

 private:
  std::unique_ptr<Handle, void (*)(Handle*)> handle_{nullptr, Destroy};
};

class Session : public Owner<camber_session, camber_session_destroy> {
 public:
  explicit Session(const std::filesystem::path& path, const LoadOptions& load = {})
      : Owner(camber_session_create, path, load) {}

  const camber_model* model() const { return camber_session_model(handle()); }

  const camber_tensor& input(std::string_view name) const {
    return *camber_model_input(model(), detail::index_of(model(), camber_model_input, "input", name));
  }

  const camber_tensor& output(std::string_view name) const {
    return *camber_model_output(model(), detail::index_of(model(), camber_model_output, "output", name));
  }

  template <class Inputs = std::initializer_list<camber_bound_input>,
            class Outputs = std::initializer_list<camber_bound_output>>
  void run(const Inputs& inputs, const Outputs& outputs) {
    check(camber_session_run(handle(), std::data(inputs), std::size(inputs), std::data(outputs), std::size(outputs)));
  }

  template <class Inputs = std::initializer_list<camber_input>, class Outputs = std::initializer_list<camber_output>>
  void step(const Inputs& inputs, const Outputs& outputs) {
    check(camber_session_step(handle(), std::data(inputs), std::size(inputs), std::data(outputs), std::size(outputs)));
  }

  template <class Inputs = std::initializer_list<camber_input>, class Shapes = std::initializer_list<camber_shape>,
            class Outputs = std::initializer_list<camber_output>>
  void step_sized(const Inputs& inputs, const Shapes& input_shapes, const Outputs& outputs) {
    if (std::size(input_shapes) != std::size(inputs)) throw Error(CAMBER_BAD_INPUT, "each input needs one shape");
    check(camber_session_step_sized(handle(), std::data(inputs), std::data(input_shapes), std::size(inputs),
                                    std::data(outputs), std::size(outputs)));
  }

  template <class Shapes = std::initializer_list<camber_shape>>
  std::vector<size_t> output_sizes(const Shapes& input_shapes) {
    std::vector<size_t> sizes(camber_model_output_count(model()));
    check(camber_session_output_sizes(handle(), std::data(input_shapes), std::size(input_shapes), sizes.data(),
                                      sizes.size()));
    return sizes;
  }

  const int64_t* output_shape(size_t index) const { return camber_session_output_shape(handle(), index); }
  const int64_t* output_shape(std::string_view name) const {
    return output_shape(detail::index_of(model(), camber_model_output, "output", name));
  }

  void reset() { check(camber_session_reset(handle())); }
};

class Driving : public Owner<camber_driving, camber_driving_destroy> {
 public:
  Driving(const std::filesystem::path& path, const NV12Layout& layout, const DrivingOptions& options = {},
          const LoadOptions& load = {})
      : Owner(camber_driving_create, path, layout, options, load) {}
  Driving(const std::filesystem::path& path, const FrameLayout& layout, const DrivingOptions& options = {},
          const LoadOptions& load = {})
      : Owner(camber_driving_create_any, path, layout, options, load) {}

  const camber_model* model() const { return camber_driving_model(handle()); }

  Result step(const DrivingInputs& inputs) {
    check(camber_driving_step(handle(), &inputs));
    return Result(camber_driving_result(handle()));
  }

  void reset() { check(camber_driving_reset(handle())); }
};

class DriverMonitor : public Owner<camber_monitor, camber_monitor_destroy> {
 public:
  DriverMonitor(const std::filesystem::path& path, const NV12Layout& layout, const MonitorOptions& options = {},
                const LoadOptions& load = {})
      : Owner(camber_monitor_create, path, layout, options, load) {}
  DriverMonitor(const std::filesystem::path& path, const FrameLayout& layout, const MonitorOptions& options = {},
                const LoadOptions& load = {})
      : Owner(camber_monitor_create_any, path, layout, options, load) {}

  const camber_model* model() const { return camber_monitor_model(handle()); }

  Result step(const MonitorInputs& inputs) {
    check(camber_monitor_step(handle(), &inputs));
    return Result(camber_monitor_result(handle()));
  }

  void reset() { check(camber_monitor_reset(handle())); }
};

}  // namespace api
}  // namespace camber
