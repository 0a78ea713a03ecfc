// Small kernels for the runtime's tests, built as a library of their own. Task i handles element i.
#include <cstdint>

#include "artifact/kernel_abi.h"

#define KERNEL(name)                                                                                         \
  extern "C" __attribute__((visibility("default"))) void name(const camber::abi::KernelArguments* arguments, \
                                                              unsigned task, [[maybe_unused]] void* scratch)

namespace {

float& at(const camber::abi::KernelArguments* arguments, int buffer, unsigned index) {
  return static_cast<float*>(arguments->buffers[buffer])[index];
}

}  // namespace

KERNEL(add) { at(arguments, 2, task) = at(arguments, 0, task) + at(arguments, 1, task); }

KERNEL(power) {
  *static_cast<volatile double*>(scratch) = arguments->host->pow(at(arguments, 0, task), at(arguments, 1, task));
  at(arguments, 2, task) = static_cast<float>(*static_cast<volatile double*>(scratch));
}

// Counts the tasks that its thread has run in a row.
KERNEL(count) {
  auto& streak = *static_cast<float*>(scratch);
  streak = arguments->follows ? streak + 1 : 1;
  at(arguments, 2, task) = streak;
}

// Sets its input to 1, and returns once another thread has changed that.
KERNEL(stall) {
  auto* flag = static_cast<int32_t*>(arguments->buffers[0]);
  __atomic_store_n(flag + task, 1, __ATOMIC_SEQ_CST);
  while (__atomic_load_n(flag + task, __ATOMIC_SEQ_CST) == 1) {
  }
}
