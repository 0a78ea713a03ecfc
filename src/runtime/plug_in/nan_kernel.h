// Looking for NaN in a plug-in's memory. It is both C++ for AMD and OpenCL C.
#pragma once

#include "runtime/kernel_dialect.h"

struct CamberFloats {
  unsigned count;
  unsigned are_doubles;
};

// Without its sign, a NaN's bits are greater than infinity's.
KERNEL camber_flag_nan(GLOBAL const unsigned char* floats, GLOBAL unsigned char* found, struct CamberFloats what) {
  const unsigned long index = global_thread_number();
  if (index >= what.count) return;
  if (what.are_doubles) {
    if ((((GLOBAL const unsigned long*)floats)[index] & 0x7fffffffffffffffUL) > 0x7ff0000000000000UL) *found = 1;
  } else {
    if ((((GLOBAL const unsigned*)floats)[index] & 0x7fffffffU) > 0x7f800000U) *found = 1;
  }
}

PLUG_IN_ENTRY(camber_flag_nan, struct CamberFloats)
