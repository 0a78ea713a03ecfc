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
