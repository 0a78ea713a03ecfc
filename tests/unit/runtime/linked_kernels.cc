// A library that needs all that the loader can do: relocations, an import, variables, a constructor and a destructor.
#include <cstdlib>

#include "artifact/kernel_abi.h"

#define EXPORTED extern "C" __attribute__((visibility("default")))

namespace {

const char* volatile numbers[] = {"7", "35"};  // NOLINT(modernize-avoid-c-arrays)
long total = 0;
long* farewell = nullptr;

__attribute__((constructor)) void start() { total += 1000; }

__attribute__((destructor)) void end() {
  if (farewell != nullptr) *farewell = -total;
}

}  // namespace

EXPORTED const char camber_leaves_x18 = 1;

// Adds one of the numbers to the total, which it writes to its scratch.
EXPORTED void add_number(const camber::abi::KernelArguments* /*arguments*/, unsigned task, void* scratch) {
  farewell = static_cast<long*>(scratch);
  *farewell = total += std::strtol(numbers[task], nullptr, 10);
}
