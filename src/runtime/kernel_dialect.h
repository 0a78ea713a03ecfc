// What the runtime's own GPU kernels ask of the hardware. Their CUDA build has no header, so it uses clang's
// builtins. Whoever compiles such a kernel for another processor defines the same names first.
#pragma once

#ifdef __CUDA__

#define KERNEL extern "C" __attribute__((global)) void
#define FUNCTION static inline __attribute__((device, always_inline))

FUNCTION int thread_number() { return __nvvm_read_ptx_sreg_tid_x(); }
FUNCTION int block_number() { return __nvvm_read_ptx_sreg_ctaid_x(); }

FUNCTION void await_earlier_kernels() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

#endif

#ifdef __OPENCL_C_VERSION__

#define KERNEL __kernel void
#define FUNCTION static inline
#define GLOBAL __global

FUNCTION size_t global_thread_number() { return get_global_id(0); }

#else

#define GLOBAL

// Blocks have kBuiltInBlock threads.
FUNCTION unsigned long long global_thread_number() { return 256ULL * block_number() + thread_number(); }

#endif
