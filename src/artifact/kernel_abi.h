// The contract between generated CPU code and the runtime. Generated code includes this very file, so it depends on
// nothing. Any change but appending to CAMBER_HOST_FUNCTIONS needs a new version.
#pragma once

namespace camber::abi {

inline constexpr unsigned kVersion = 2;
inline constexpr unsigned kOldestVersion = 2;  // that a release wrote, and so that the runtime must run

// Stored in place of kVersion where there are run-time sizes or loops, which an older runtime would overlook.
inline constexpr unsigned kVersionWithSizes = 3;

// Constants, arena ranges and scratch start on this boundary. Inputs, outputs and states need only their element's.
inline constexpr unsigned kAlignment = 64;

// The rare elementary functions, which kernels borrow from the runtime's libm.
// clang-format off
#define CAMBER_HOST_FUNCTIONS(UNARY, BINARY)                                                             \
  UNARY(exp) UNARY(log) UNARY(tanh) UNARY(erf) UNARY(sin) UNARY(cos) UNARY(tan) UNARY(asin) UNARY(acos)  \
  UNARY(atan) UNARY(sinh) UNARY(cosh) UNARY(asinh) UNARY(acosh) UNARY(atanh) UNARY(log1p) UNARY(expm1)   \
  BINARY(pow) BINARY(fmod)
// clang-format on

// What only the machine that runs a kernel can supply.
struct Host {
  bool has_avx_vnni;
  bool has_avx512_vnni;
#define CAMBER_UNARY(name) double (*name)(double);           // NOLINT(bugprone-macro-parentheses)
#define CAMBER_BINARY(name) double (*name)(double, double);  // NOLINT(bugprone-macro-parentheses)
  CAMBER_HOST_FUNCTIONS(CAMBER_UNARY, CAMBER_BINARY)
#undef CAMBER_UNARY
#undef CAMBER_BINARY
};

struct KernelArguments {
  void* const* buffers;  // the start of each of the launch's ranges, in order
  const Host* host;
  bool follows;  // this thread has just run the task before this one, in this very launch
};

// Runs one task of a launch. Tasks write disjoint elements and may run in any order, on any thread. `scratch` is the
// calling thread's own. It is as the last task left it if this one `follows`, and otherwise holds anything.
using CpuKernel = void (*)(const KernelArguments* arguments, unsigned task, void* scratch);

}  // namespace camber::abi
