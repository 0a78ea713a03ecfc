// What the CPU back end does differently on each instruction set.
#pragma once

#include <cstdint>

namespace camber::cpu {

// One turn of a spin loop.
inline void relax() {
#ifdef __x86_64__
  __builtin_ia32_pause();
#else
  __asm__ volatile("isb");
#endif
}

// For its lifetime, this thread rounds to nearest, flushes denormals and traps nothing.
class KernelFloatMode {
 public:
  KernelFloatMode();
  KernelFloatMode(const KernelFloatMode&) = delete;
  KernelFloatMode& operator=(const KernelFloatMode&) = delete;
  ~KernelFloatMode();

 private:
  uint64_t saved_;
};

}  // namespace camber::cpu
