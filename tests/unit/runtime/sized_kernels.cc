// sized_kernels.inc as one library that is both code for the CPU and a module for the CUDA emulator.
#include "../../emulator/kernel/abi.h"
#include "artifact/kernel_abi.h"

#define EXPORTED extern "C" __attribute__((visibility("default")))

namespace {

camber::emulator::Machine* machine;

#define KERNEL(name)                                                                             \
  void name##_task([[maybe_unused]] char* a, [[maybe_unused]] char* b, [[maybe_unused]] char* c, \
                   [[maybe_unused]] char* d, unsigned task)
#define TASK task
#define AS(Type, buffer) reinterpret_cast<Type*>(buffer)  // NOLINT(bugprone-macro-parentheses)
#include "sized_kernels.inc"

template <auto kTask>
void as_block(char* a, char* b, char* c, char* d) {
  machine->has_awaited = true;
  kTask(a, b, c, d, machine->block);
}

#define EACH_KERNEL(DO) DO(twice) DO(filter) DO(peek) DO(arm) DO(tick) DO(assign) DO(accumulate)
#define FOR_EMULATOR(name) camber::emulator::describe_kernel<as_block<name##_task>>(#name),
constexpr camber::emulator::Kernel kKernels[] = {EACH_KERNEL(FOR_EMULATOR){}};  // NOLINT(modernize-avoid-c-arrays)

}  // namespace

EXPORTED const camber::emulator::ModuleExports emulated_module = {90, &machine, kKernels};

#define FOR_CPU(name)                                                                         \
  EXPORTED void name(const camber::abi::KernelArguments* arguments, unsigned task, void*) {   \
    const auto at = [&](int index) { return static_cast<char*>(arguments->buffers[index]); }; \
    name##_task(at(0), at(1), at(2), at(3), task);                                            \
  }
EACH_KERNEL(FOR_CPU)
