#include "capi/boundary.h"

#include <system_error>

#include "base/nv12.h"
#include "base/version.h"

namespace camber::capi {
namespace {

// Fixed in size, so that reporting cannot itself fail.
thread_local std::array<char, 2048> last_error;

camber_status report(camber_status status, std::string_view message) {
  last_error[message.copy(last_error.data(), last_error.size() - 1)] = '\0';
  return status;
}

camber_status status_for(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::BadInput: return CAMBER_BAD_INPUT;
    case ErrorKind::Environment: return CAMBER_ENVIRONMENT;
    case ErrorKind::Device: return CAMBER_DEVICE;
    case ErrorKind::Deadline: return CAMBER_DEADLINE;
    case ErrorKind::NonFinite: return CAMBER_NON_FINITE;
    case ErrorKind::Internal: break;
  }
  return CAMBER_INTERNAL;
}

}  // namespace

camber_status status_of_current_exception() noexcept {
  try {
    throw;
  } catch (const Error& error) {
    return report(status_for(error.kind()), error.what());
  } catch (const std::bad_alloc&) {
    return report(CAMBER_ENVIRONMENT, "out of memory");
  } catch (const std::system_error& error) {
    return report(CAMBER_ENVIRONMENT, error.what());
  } catch (const std::exception& error) {
    return report(CAMBER_INTERNAL, error.what());
  }
}

Session open_session(const char* path, const camber_load_options* options) {
  const auto given = CAMBER_READ_STRUCT(options, camber_load_options, CAMBER_LOAD_OPTIONS_INIT, step_timeout);
  if (!std::in_range<int>(given.threads)) reject("there cannot be {} threads", given.threads);
  LoadOptions load = {.threads = static_cast<int>(given.threads),
                      .streaming = given.streaming != 0,
                      .load_timeout = unless_zero(given.load_timeout),
                      .step_timeout = unless_zero(given.step_timeout)};
  if (given.device != nullptr) load.device = given.device;
  if (given.target != nullptr) load.target = given.target;
  if (given.opencl_form != nullptr) load.opencl_form = given.opencl_form;
  load.opencl_queue = given.opencl_queue;
  return Session(required(path, "the artifact's path"), load);
}

Location location_of(int64_t location) {
  if (location == CAMBER_IN_HOST_MEMORY) return Location::Host;
  if (location == CAMBER_IN_DEVICE_MEMORY) return Location::Device;
  reject("a buffer has the unknown location {}", location);
}

Location location_of(camber_location location, std::string_view role, const camber_tensor* tensor) {
  const camber_dtype held = location / CAMBER_HOLDING(1);
  if (held < 0 || held > CAMBER_UINT64) return location_of(location);
  if (held != 0 && tensor != nullptr && held != tensor->dtype) {
    reject("the {} {} is {}, but its buffer holds {}", role, in_quotes(tensor->name),
           name_of(static_cast<DType>(tensor->dtype)), name_of(static_cast<DType>(held)));
  }
  return location_of(location % CAMBER_HOLDING(1));
}

FrameLayout layout_of(const camber_nv12_layout* layout) {
  required(layout, "the layout");
  return NV12Layout({layout->width, layout->height},
                    {.stride = unless_zero(layout->stride), .uv_offset = unless_zero(layout->uv_offset)});
}

FrameLayout layout_of(const camber_frame_layout* layout) {
  const auto given =
      CAMBER_READ_STRUCT(required(layout, "the layout"), camber_frame_layout, CAMBER_FRAME_LAYOUT_INIT, offsets);
  const PixelFormat format = enumerator(given.format, PixelFormat::Gray, "pixel format");
  const auto without_last_zeros = [](std::span<const int64_t> numbers, size_t least) {
    while (numbers.size() > least && numbers.back() == 0) numbers = numbers.first(numbers.size() - 1);
    return numbers;
  };
  const size_t least_offsets = without_last_zeros(given.offsets, 0).empty() ? 0 : facts_of(format).plane_count;
  return {{given.width, given.height},
          format,
          without_last_zeros(given.strides, 0),
          without_last_zeros(given.offsets, least_offsets)};
}

LocatedFrame frame_of(camber_frame frame, const camber_frame* chroma, const FrameLayout& layout, int64_t location) {
  const auto bytes_in = [](camber_frame buffer) {
    return Frame(static_cast<const uint8_t*>(required(buffer.data, "a frame's data")), buffer.size);
  };
  FrameBuffers planes = bytes_in(frame);
  if (chroma != nullptr) {
    planes.count = layout.facts().plane_count;
    if (planes.count == 1) reject("{} frames have one plane, so their chroma must be null", layout.facts().name);
    std::transform(chroma, chroma + planes.count - 1, planes.buffers.begin() + 1, bytes_in);
  }
  return {planes, location_of(location)};
}

Calibration calibration_of(const float* angles) {
  return angles == nullptr ? Calibration() : Calibration{angles[0], angles[1], angles[2]};
}

WarpMatrix matrix_of(const float* elements) {
  WarpMatrix matrix;
  std::copy_n(required(elements, "the matrix"), matrix.size(), matrix.begin());
  return matrix;
}

}  // namespace camber::capi

const char* camber_last_error() { return camber::capi::last_error.data(); }
const char* camber_version() { return camber::version(); }
