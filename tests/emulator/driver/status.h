// CUresult. Inside the emulator a failure is thrown, and each entry point returns what it catches.
#pragma once

#include <cstdio>
#include <string_view>

#include "base/format.h"

namespace camber::emulator {

enum class Status {
  Success = 0,
  InvalidValue = 1,
  OutOfMemory = 2,
  NotInitialized = 3,
  NoDevice = 100,
  InvalidDevice = 101,
  InvalidImage = 200,
  InvalidContext = 201,
  NoBinaryForGpu = 209,
  InvalidPtx = 218,
  UnsupportedPtxVersion = 222,
  InvalidHandle = 400,
  NotFound = 500,
  NotReady = 600,
  IllegalAddress = 700,
  MisalignedAddress = 716,
  LaunchFailed = 719,
  NotSupported = 801,
};

// For the caller's bugs. A real driver gives only the number.
[[noreturn]] inline void refuse(Status status, std::string_view why) {
  std::fputs(formatted("CUDA emulator: {}\n", why).c_str(), stderr);
  throw status;
}

inline void require(bool holds, Status status, std::string_view otherwise) {
  if (!holds) refuse(status, otherwise);
}

}  // namespace camber::emulator
