// Crossing the C boundary: no exception leaves, and no pointer or struct is trusted on the way in.
#pragma once

#include <camber/camber.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>
#include <span>

#include "camera/warp_job.h"
#include "runtime/session.h"

namespace camber::capi {

// Call it in a handler. It keeps the message for camber_last_error().
camber_status status_of_current_exception() noexcept;

template <class Body>
camber_status guarded(const Body& body) noexcept {
  try {
    body();
    return CAMBER_OK;
  } catch (...) {
    return status_of_current_exception();
  }
}

template <class T>
T* required(T* pointer, const char* name) {
  if (pointer == nullptr) reject("{} is null", name);
  return pointer;
}

template <class T>
std::span<T> span_of(T* first, size_t count, const char* name) {
  return {count == 0 ? first : required(first, name), count};
}

// Reads a struct of any release. Fields that the caller's lacks keep their defaults; those that ours lacks must be
// zero, so that nothing asked for is ignored. `first_size` is that of the struct's first release.
template <class Struct>
Struct with_defaults(const Struct* given, Struct defaults, size_t first_size, const char* name) {
  constexpr size_t kImplausibleSize = 4096;
  if (given == nullptr) return defaults;
  const size_t size = given->struct_size;
  if (size < first_size || size > kImplausibleSize) {
    reject("a {} has a struct_size of {}; start it from its _INIT macro", name, size);
  }
  const std::span bytes(reinterpret_cast<const char*>(given), size);
  const size_t known = std::min(size, sizeof(Struct));
  if (std::ranges::any_of(bytes.subspan(known), [](char byte) { return byte != 0; })) {
    reject("a {} sets a field that this release of camber does not have", name);
  }
  std::memcpy(&defaults, given, known);
  return defaults;
}

// `last` names the last field of the struct's first release, and so is never changed.
#define CAMBER_READ_STRUCT(given, Struct, defaults, last) \
  ::camber::capi::with_defaults<Struct>(given, defaults, offsetof(Struct, last) + sizeof(Struct::last), #Struct)

template <class Number>
std::optional<Number> unless_zero(Number value) {
  return value == 0 ? std::nullopt : std::optional(value);
}

// The C constants count up as the enumerators do.
template <class Enum>
Enum enumerator(int64_t number, Enum last, const char* name) {
  if (number < 0 || number > static_cast<int64_t>(last)) reject("there is no {} numbered {}", name, number);
  return static_cast<Enum>(number);
}

// Leaves `*handle` null unless `make` succeeds.
template <class Handle, class Make>
camber_status create(Handle** handle, const Make& make) {
  return guarded([&] {
    *required(handle, "the place for the handle") = nullptr;
    *handle = make();
  });
}

Session open_session(const char* path, const camber_load_options* options);
Location location_of(int64_t location);
// Of an input or an output, whose location may also state its type. `tensor` is null if the model has no such one.
Location location_of(camber_location location, std::string_view role, const camber_tensor* tensor);
FrameLayout layout_of(const camber_nv12_layout* layout);
FrameLayout layout_of(const camber_frame_layout* layout);
// `chroma` is null, or has each of the layout's planes but the first.
LocatedFrame frame_of(camber_frame frame, const camber_frame* chroma, const FrameLayout& layout, int64_t location);
Calibration calibration_of(const float* angles);  // null is zeros
WarpMatrix matrix_of(const float* elements);

}  // namespace camber::capi
