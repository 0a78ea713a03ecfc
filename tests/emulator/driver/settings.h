// The machine that the emulator plays, and what goes wrong on it. Each is a variable CAMBER_EMULATOR_NAME, read at
// every use; docs/internals/development.md lists them.
#pragma once

#include <vector>

#include "driver/status.h"

namespace camber::emulator {

std::vector<int> gpu_architectures();
int driver_version();
int shared_bytes_of_core();
unsigned seed();

struct Mishap {
  double stall_seconds = 0;
  Status failure = Status::Success;

  void happen() const;
};

// Counts a call of this function of the driver, and says what is in store for it.
Mishap next_mishap(std::string_view call);

}  // namespace camber::emulator
