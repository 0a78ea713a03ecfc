// All that generated CUDA asks of the hardware. NVRTC finds no headers, so this is inline PTX.
#pragma once

#define KERNEL extern "C" __global__ __launch_bounds__(256) void
#define FUNCTION __device__ __forceinline__

FUNCTION int thread_number() { return threadIdx.x; }
FUNCTION int block_number() { return blockIdx.x; }
FUNCTION void sync_block() { __syncthreads(); }

FUNCTION char* shared_memory() {
  extern __shared__ __align__(16) char bytes[];
  return bytes;
}

// From sm_90 on, a kernel starts before those that it depends on have ended. Until it has waited for them, it may read
// only constants, and may write nothing.
FUNCTION void start_next_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

FUNCTION void await_earlier_kernels() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

FUNCTION void prefetch_line(const void* address) { asm volatile("prefetch.global.L2 [%0];" ::"l"(address)); }

// Float16 is held as its bits.
FUNCTION float widen(unsigned short bits) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}

FUNCTION unsigned short narrow(float value) {
  unsigned short bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return bits;
}

// What the lane whose number differs in the bits of `distance` gives. The whole warp must call it.
FUNCTION float exchange(float value, int distance) {
  asm volatile("shfl.sync.bfly.b32 %0, %0, %1, 31, 0xffffffff;" : "+f"(value) : "r"(distance));
  return value;
}

// A warp adds the product of a 16x16 and a 16x8 float16 tile to its sums, laid out as for mma.m16n8k16.
FUNCTION void multiply_tiles(float (&sums)[4], unsigned a0, unsigned a1, unsigned a2, unsigned a3, unsigned b0,
                             unsigned b1) {
#if __CUDA_ARCH__ >= 800
  asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
               : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
               : "r"(a0), "r"(a1), "r"(a2), "r"(a3), "r"(b0), "r"(b1));
#else
  asm volatile(
      "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%8}, {%0,%1,%2,%3};"
      "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%6,%7}, {%9}, {%0,%1,%2,%3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(a0), "r"(a1), "r"(a2), "r"(a3), "r"(b0), "r"(b1));
#endif
}
