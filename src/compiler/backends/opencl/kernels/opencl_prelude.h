// The types and functions that generated OpenCL C is written in.

#pragma OPENCL FP_CONTRACT OFF

typedef char i8;
typedef short i16;
typedef int i32;
typedef long i64;
typedef uchar u8;
typedef ushort u16;
typedef uint u32;
typedef ulong u64;
typedef float f32;

// Only pointed at, which needs no extension.
#define f16 half

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double f64;
#endif

#define kInfinity INFINITY
#define kNan NAN

#define FUNCTION static inline __attribute__((always_inline))
#define sync_block() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)

// Not fma(), which a GPU without that instruction must imitate at great cost.
FUNCTION f32 multiply_add(f32 a, f32 b, f32 sum) {
#pragma OPENCL FP_CONTRACT ON
  return a * b + sum;
}

FUNCTION f32 reciprocal(f32 value) { return 1 / value; }

#ifdef HALVES_AS_WORDS
// NVIDIA's driver would move a vector of halves one element at a time.
#define HALF_VECTOR(n, Words)                                  \
  FUNCTION float##n load_half##n(__global const half* at) {    \
    const Words words = *(__global const Words*)at;            \
    return vloada_half##n(0, (const half*)&words);             \
  }                                                            \
  FUNCTION void store_half##n(float##n x, __global half* at) { \
    Words words;                                               \
    vstorea_half##n##_rte(x, 0, (half*)&words);                \
    *(__global Words*)at = words;                              \
  }
#else
#define HALF_VECTOR(n, Words)                                                               \
  FUNCTION float##n load_half##n(__global const half* at) { return vloada_half##n(0, at); } \
  FUNCTION void store_half##n(float##n x, __global half* at) { vstorea_half##n##_rte(x, 0, at); }
#endif
HALF_VECTOR(2, uint)
HALF_VECTOR(4, uint2)
HALF_VECTOR(8, uint4)
