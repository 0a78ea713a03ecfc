#include "runtime/cpu/instruction_set.h"

namespace camber::cpu {
namespace {

#ifdef __x86_64__
constexpr uint64_t kKernelMode = 0x9fc0;  // MXCSR: flush to zero, every exception masked, denormals are zero

uint64_t float_mode() { return __builtin_ia32_stmxcsr(); }
void set_float_mode(uint64_t mode) { __builtin_ia32_ldmxcsr(static_cast<unsigned>(mode)); }
#else
constexpr uint64_t kKernelMode = 1U << 24;  // FPCR: flush to zero

uint64_t float_mode() {
  uint64_t mode = 0;
  __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
void set_float_mode(uint64_t mode) { __asm__ volatile("msr fpcr, %0" : : "r"(mode) : "memory"); }
#endif

}  // namespace

KernelFloatMode::KernelFloatMode() : saved_(float_mode()) { set_float_mode(kKernelMode); }

KernelFloatMode::~KernelFloatMode() { set_float_mode(saved_); }

}  // namespace camber::cpu
