#include "artifact/cpu_targets.h"

#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "base/os/processor.h"

namespace camber {

#ifdef __x86_64__
namespace {

// These two are asked of the processor, since clang 18's __builtin_cpu_supports refuses their names.

bool has_avx_vnni() {
  unsigned last_subleaf = 0;
  unsigned features = 0;
  unsigned unused = 0;
  __get_cpuid_count(7, 0, &last_subleaf, &unused, &unused, &unused);
  if (last_subleaf >= 1) __get_cpuid_count(7, 1, &features, &unused, &unused, &unused);
  return (features & bit_AVXVNNI) != 0;
}

// For a processor of x86-64-v4. The operating system may still refuse a process its registers.
bool has_amx() {
  constexpr unsigned kTilesAndInt8 = 3U << 24;
  constexpr unsigned kTileState = 3U << 17;
  unsigned features = 0;
  unsigned saved_state = 0;
  unsigned unused = 0;
  __get_cpuid_count(7, 0, &unused, &unused, &unused, &features);
  __asm__ volatile("xgetbv" : "=a"(saved_state), "=d"(unused) : "c"(0));
  return (features & kTilesAndInt8) == kTilesAndInt8 && (saved_state & kTileState) == kTileState;
}

}  // namespace

std::vector<std::string> supported_cpu_targets() {
  std::vector<std::string> targets;
  if (__builtin_cpu_supports("x86-64-v4")) targets.emplace_back("x86-64-v4");
  if (__builtin_cpu_supports("x86-64-v3")) targets.emplace_back("x86-64-v3");
  if (__builtin_cpu_supports("x86-64-v2")) targets.emplace_back("x86-64-v2");
  return targets;
}

#elif defined(__aarch64__)

std::vector<std::string> supported_cpu_targets() { return {"aarch64"}; }

#else

std::vector<std::string> supported_cpu_targets() { return {}; }

#endif

std::vector<std::string> supported_cpu_variants() {
  std::vector<std::string> variants;
  for (const std::string& target : supported_cpu_targets()) {
#ifdef __x86_64__
    const Vnni vnni = supported_vnni();
    const bool is_wide = target == "x86-64-v4" && vnni.avx512;
    if (is_wide && has_amx()) variants.push_back(target + "+amx");
    if (is_wide || (target == "x86-64-v3" && vnni.avx)) variants.push_back(target + "+vnni");
#elif defined(__aarch64__)
    const ArmExtensions has = arm_extensions();
    if (has.dot_product && has.int8_matmul) variants.push_back(target + "+i8mm");
    if (has.dot_product) variants.push_back(target + "+dotprod");
#endif
    variants.push_back(target);
  }
  return variants;
}

Vnni supported_vnni() {
#ifdef __x86_64__
  return {has_avx_vnni(), static_cast<bool>(__builtin_cpu_supports("avx512vnni"))};
#else
  return {};
#endif
}

}  // namespace camber
