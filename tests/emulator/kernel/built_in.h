// What NVRTC declares without a header. Every emulated unit starts with this.
#pragma once

#include "abi.h"

static camber::emulator::Machine* emulated_machine;

#define UNARY(name)     \
  float name##f(float); \
  double name(double);  \
  extern "C++" inline float name(float x) { return name##f(x); }
#define BINARY(name)           \
  float name##f(float, float); \
  double name(double, double); \
  extern "C++" inline float name(float x, float y) { return name##f(x, y); }

extern "C" {
// clang-format off
UNARY(acos) UNARY(acosh) UNARY(asin) UNARY(asinh) UNARY(atan) UNARY(atanh) UNARY(cbrt) UNARY(ceil) UNARY(cos)
UNARY(cosh) UNARY(erf) UNARY(erfc) UNARY(exp) UNARY(exp2) UNARY(expm1) UNARY(fabs) UNARY(floor) UNARY(log)
UNARY(log10) UNARY(log1p) UNARY(log2) UNARY(nearbyint) UNARY(rint) UNARY(round) UNARY(sin) UNARY(sinh) UNARY(sqrt)
UNARY(tan) UNARY(tanh) UNARY(trunc)
BINARY(atan2) BINARY(copysign) BINARY(fmax) BINARY(fmin) BINARY(fmod) BINARY(hypot) BINARY(pow) BINARY(remainder)
float fmaf(float, float, float);
// clang-format on
double fma(double, double, double);
void* memcpy(void*, const void*, __SIZE_TYPE__);
}

#undef UNARY
#undef BINARY

// -fsanitize=alignment overlooks the copy of a whole struct, which is how vectors are loaded. So casts are checked too.
template <class T>
void check_alignment(T* address) {
  if constexpr (!__is_void(T)) {
    if (reinterpret_cast<__UINTPTR_TYPE__>(address) % alignof(T) != 0) __builtin_trap();
  }
}

template <class To, class From>
To aligned_cast(From&& value) {
  if constexpr (__is_pointer(To)) check_alignment(reinterpret_cast<To>(value));
  return reinterpret_cast<To>(value);
}

#define reinterpret_cast aligned_cast
