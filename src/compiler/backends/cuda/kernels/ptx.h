// All that generated CUDA asks of the hardware. NVRTC finds no headers, so this is inline PTX.
#pragma once

// Its most threads, and perhaps how many blocks the registers of a multiprocessor must suffice for.
#define KERNEL(...) extern "C" __global__ __launch_bounds__(__VA_ARGS__) void
#define FUNCTION __device__ __forceinline__

FUNCTION int thread_number() { return threadIdx.x; }
FUNCTION int block_number() { return blockIdx.x; }
FUNCTION void sync_block() { __syncthreads(); }

FUNCTION char* shared_memory() {
  extern __shared__ __align__(1024) char bytes[];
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

FUNCTION unsigned narrow_pair(float low, float high) {
#if __CUDA_ARCH__ >= 800
  unsigned bits;
  asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(bits) : "f"(high), "f"(low));
  return bits;
#else
  return narrow(low) | static_cast<unsigned>(narrow(high)) << 16;
#endif
}

// To about 1e-6, for a result that is then rounded to float16.
FUNCTION float quick_exp(float value) {
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(value) : "f"(value * 1.442695041F));
  return value;
}

// To one unit in the last place. A division would branch, and so keep a thread's results from overlapping.
FUNCTION float reciprocal(float value) {
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(value) : "f"(value));
  return value;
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

#if __CUDA_ARCH__ >= 800
#define BYTE_MMA(left) \
  "mma.sync.aligned.m16n8k32.row.col.s32." left ".s8.s32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
#else
#define BYTE_QUARTER(left, sums, operands) \
  "mma.sync.aligned.m8n8k16.row.col.s32." left ".s8.s32 " sums operands sums ";"
#define BYTE_MMA(left)                            \
  BYTE_QUARTER(left, "{%0,%1}", ", {%4}, {%8}, ") \
  BYTE_QUARTER(left, "{%2,%3}", ", {%5}, {%8}, ") \
  BYTE_QUARTER(left, "{%0,%1}", ", {%6}, {%9}, ") BYTE_QUARTER(left, "{%2,%3}", ", {%7}, {%9}, ")
#endif
#define MULTIPLY_BYTES(left)                                                \
  asm volatile(BYTE_MMA(left)                                               \
               : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3]) \
               : "r"(a0), "r"(a1), "r"(a2), "r"(a3), "r"(b0), "r"(b1))

// The same for a 16x32 tile of bytes and a 32x8 tile of signed bytes, as for mma.m16n8k32.
template <bool is_signed>
FUNCTION void multiply_byte_tiles(int (&sums)[4], unsigned a0, unsigned a1, unsigned a2, unsigned a3, unsigned b0,
                                  unsigned b1) {
  if constexpr (is_signed) {
    MULTIPLY_BYTES("s8");
  } else {
    MULTIPLY_BYTES("u8");
  }
}

#if __CUDA_ARCH__ >= 800
// The same for a 16x8 and an 8x8 tile of float32, as for mma.m16n8k8. It ignores each operand's lower 13 bits.
FUNCTION void multiply_tf32_tiles(float (&sums)[4], float a0, float a1, float a2, float a3, float b0, float b1) {
  asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(__float_as_uint(a0)), "r"(__float_as_uint(a1)), "r"(__float_as_uint(a2)), "r"(__float_as_uint(a3)),
        "r"(__float_as_uint(b0)), "r"(__float_as_uint(b1)));
}

FUNCTION float upper_part(float value) { return __uint_as_float(__float_as_uint(value) & 0xffffe000); }

FUNCTION unsigned shared_address(const void* pointer) { return __cvta_generic_to_shared(pointer); }

// Each eight lanes name the rows of an 8x8 matrix of float16 in shared memory. Lane 4g + t gets elements 2t and 2t + 1
// of each matrix's row g, or of its column g.
template <bool transposed>
FUNCTION void load_matrices(unsigned (&pairs)[4], const void* row) {
  if constexpr (transposed) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(pairs[0]), "=r"(pairs[1]), "=r"(pairs[2]), "=r"(pairs[3])
                 : "r"(shared_address(row)));
  } else {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(pairs[0]), "=r"(pairs[1]), "=r"(pairs[2]), "=r"(pairs[3])
                 : "r"(shared_address(row)));
  }
}

// Starts to copy 16 bytes into shared memory, or zeros unless `wanted`.
FUNCTION void start_copy(void* to, const void* from, bool wanted) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared_address(to)), "l"(from),
               "r"(wanted ? 16 : 0)
               : "memory");
}

FUNCTION void end_copy_group() { asm volatile("cp.async.commit_group;" ::: "memory"); }

// Waits for this thread's copies, but for its latest few groups.
template <int pending>
FUNCTION void await_copies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(pending) : "memory");
}
#endif
