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

#ifdef __AMDGCN__

#define FUNCTION static inline __attribute__((always_inline))
#define GLOBAL __attribute__((address_space(1)))  // or a pointer that passes through a struct gets flat loads

FUNCTION int thread_number() { return __builtin_amdgcn_workitem_id_x(); }
FUNCTION int block_number() { return __builtin_amdgcn_workgroup_id_x(); }

#endif

#ifdef __OPENCL_C_VERSION__

#define KERNEL __kernel void
#define FUNCTION static inline
#define GLOBAL __global

FUNCTION size_t global_thread_number() { return get_global_id(0); }

#else

#ifndef GLOBAL
#define GLOBAL
#endif

// Blocks have kBuiltInBlock threads.
FUNCTION unsigned long long global_thread_number() { return 256ULL * block_number() + thread_number(); }

#endif

// A plug-in's kernels take nothing but memory. So there the kernel is a function, whose caller loads its parameters.
#ifdef CAMBER_PLUG_IN

#ifdef __AMDGCN__
#define ENTRY extern "C" __attribute__((amdgpu_kernel, visibility("default"))) void
#define PARAMETERS  // C++ copies no struct out of another address space
#else
#define ENTRY __kernel void
#define PARAMETERS GLOBAL
#endif
#undef KERNEL
#define KERNEL static inline __attribute__((always_inline)) void
#define PLUG_IN_ENTRY(kernel, Parameters)                                                   \
  ENTRY camber_entry(GLOBAL const unsigned char* source, GLOBAL unsigned char* destination, \
                     PARAMETERS const Parameters* parameters) {                             \
    kernel(source, destination, *parameters);                                               \
  }

#else
#define PLUG_IN_ENTRY(kernel, Parameters)
#endif
