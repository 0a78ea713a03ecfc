#include "tools/bench/limits.h"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <vector>

namespace camber {
namespace {

using Clock = std::chrono::steady_clock;

// The best of several tries, since anything else that runs can only slow one down.
template <class Work>
double least_nanoseconds(int tries, const Work& work) {
  auto least = Clock::duration::max();
  for (int attempt = 0; attempt < tries; ++attempt) {
    const Clock::time_point start = Clock::now();
    work();
    least = std::min(least, Clock::now() - start);
  }
  return std::chrono::duration<double, std::nano>(least).count();
}

// Runs rounds of twelve independent vector multiply-adds, and gives the lanes of each. In assembly, because this file
// is built for the oldest processor.
int multiply_add([[maybe_unused]] std::string_view target, int64_t rounds) {
#define CAMBER_TWELVE(instruction) ".irp r,0,1,2,3,4,5,6,7,8,9,10,11\n" instruction "\n.endr\n"
#ifdef __x86_64__
#define CAMBER_LOOP(body, after)                                                                                \
  asm volatile(CAMBER_TWELVE("xorps %%xmm\\r, %%xmm\\r") "xorps %%xmm12, %%xmm12\n1:\n" CAMBER_TWELVE(          \
                   body) "dec %0\njnz 1b\n" after                                                               \
               : "+r"(rounds)                                                                                   \
               :                                                                                                \
               : "cc", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", \
                 "xmm11", "xmm12", "xmm13")
  if (target.starts_with("x86-64-v4")) {
    CAMBER_LOOP("vfmadd231ps %%zmm12, %%zmm12, %%zmm\\r", "vzeroupper");
    return 16;
  }
  if (target.starts_with("x86-64-v3")) {
    CAMBER_LOOP("vfmadd231ps %%ymm12, %%ymm12, %%ymm\\r", "vzeroupper");
    return 8;
  }
  CAMBER_LOOP("movaps %%xmm12, %%xmm13\nmulps %%xmm12, %%xmm13\naddps %%xmm13, %%xmm\\r", "");
#undef CAMBER_LOOP
#else
  asm volatile(CAMBER_TWELVE("movi v\\r\\().4s, #0") "movi v12.4s, #0\n1:\n" CAMBER_TWELVE(
                   "fmla v\\r\\().4s, v12.4s, v12.4s") "subs %0, %0, #1\nb.ne 1b"
               : "+r"(rounds)
               :
               : "cc", "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v8", "v9", "v10", "v11", "v12");
#endif
#undef CAMBER_TWELVE
  return 4;
}

double measure_gflops(std::string_view target) {
  constexpr int64_t kRounds = 200'000;
  int lanes = 0;
  const double nanoseconds = least_nanoseconds(100, [&] { lanes = multiply_add(target, kRounds); });
  return 2.0 * 12 * lanes * kRounds / nanoseconds;
}

double measure_gigabytes() {
  constexpr size_t kBytes = 128 << 20;
  constexpr size_t kLine = 64;
  constexpr size_t kAhead = 8192;
  const std::vector<char> memory(kBytes + kAhead, 1);
  const volatile char* bytes = memory.data();
  return kBytes / least_nanoseconds(10, [&] {
           for (size_t at = 0; at < kBytes; at += kLine) {
             __builtin_prefetch(&memory[at + kAhead], 0, 2);
             static_cast<void>(bytes[at] + 0);
           }
         });
}

}  // namespace

MachineLimits measure_limits(std::string_view target) { return {measure_gflops(target), measure_gigabytes()}; }

}  // namespace camber
