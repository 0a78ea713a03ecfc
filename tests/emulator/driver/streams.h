#pragma once

#include <chrono>

#include "driver/context.h"

namespace camber::emulator {

struct Event : Resource {
  Completion recording;  // of the work that last records it
  std::chrono::steady_clock::time_point time;

  void stamp() { time = std::chrono::steady_clock::now(); }
};

}  // namespace camber::emulator
