#include "artifact/cpu_targets.h"

#ifdef __x86_64__
#include <cpuid.h>
#endif

#include <cstdint>

#include "base/os/processor.h"

namespace camber {

#ifdef __x86_64__
namespace {

// Not __builtin_cpu_supports: with libgcc 12 it finds no level at all on a Hygon processor, as qemu's Dhyana shows, and
// clang 18 refuses the names of AVX-VNNI and AMX.
struct Features {
  uint32_t basic = 0;        // leaf 1, ECX
  uint32_t extended = 0;     // leaf 0x80000001, ECX
  uint32_t structured = 0;   // leaf 7, EBX
  uint32_t saved_state = 0;  // XCR0: the registers that the operating system preserves

  bool includes(const Features& needed) const {
    return ((needed.basic & ~basic) | (needed.extended & ~extended) | (needed.structured & ~structured) |
            (needed.saved_state & ~saved_state)) == 0;
  }
};

struct Level {
  const char* name;
  Features added;
};

constexpr uint32_t kXmmAndYmm = 0x06;
constexpr uint32_t kMasksAndZmm = 0xe0;

// The microarchitecture levels of the x86-64 psABI.
constexpr Level kLevels[] = {
    {"x86-64-v2",
     {.basic = bit_SSE3 | bit_SSSE3 | bit_SSE4_1 | bit_SSE4_2 | bit_POPCNT | bit_CMPXCHG16B, .extended = bit_LAHF_LM}},
    {"x86-64-v3",
     {.basic = bit_AVX | bit_F16C | bit_FMA | bit_MOVBE | bit_OSXSAVE,
      .extended = bit_LZCNT,
      .structured = bit_AVX2 | bit_BMI | bit_BMI2,
      .saved_state = kXmmAndYmm}},
    {"x86-64-v4",
     {.structured = bit_AVX512F | bit_AVX512BW | bit_AVX512CD | bit_AVX512DQ | bit_AVX512VL,
      .saved_state = kMasksAndZmm}},
};

Features detect_features() {
  Features found;
  uint32_t unused = 0;
  __get_cpuid(1, &unused, &unused, &found.basic, &unused);
  __get_cpuid(0x80000001, &unused, &unused, &found.extended, &unused);
  __get_cpuid_count(7, 0, &unused, &found.structured, &unused, &unused);
  if ((found.basic & bit_OSXSAVE) != 0) __asm__ volatile("xgetbv" : "=a"(found.saved_state), "=d"(unused) : "c"(0));
  return found;
}

// The operating system may still refuse a process its registers.
bool has_amx() {
  constexpr uint32_t kTilesAndInt8 = 3U << 24;
  constexpr uint32_t kTileState = 3U << 17;
  uint32_t unused = 0;
  uint32_t features = 0;
  __get_cpuid_count(7, 0, &unused, &unused, &unused, &features);
  return (features & kTilesAndInt8) == kTilesAndInt8 && (detect_features().saved_state & kTileState) == kTileState;
}

}  // namespace

std::vector<std::string> supported_cpu_targets() {
  const Features found = detect_features();
  std::vector<std::string> targets;
  for (const Level& level : kLevels) {
    if (!found.includes(level.added)) break;
    targets.insert(targets.begin(), level.name);
  }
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
    if (has.float16 && has.dot_product && has.int8_matmul) variants.push_back(target + "+i8mm");
    if (has.float16 && has.dot_product) variants.push_back(target + "+dotprod");
    if (has.float16) variants.push_back(target + "+fp16");
#endif
    variants.push_back(target);
  }
  return variants;
}

Vnni supported_vnni() {
#ifdef __x86_64__
  uint32_t unused = 0;
  uint32_t subleaf0_ecx = 0;
  uint32_t subleaf1_eax = 0;
  uint32_t last_subleaf = 0;
  __get_cpuid_count(7, 0, &last_subleaf, &unused, &subleaf0_ecx, &unused);
  if (last_subleaf >= 1) __get_cpuid_count(7, 1, &subleaf1_eax, &unused, &unused, &unused);
  return {(subleaf1_eax & bit_AVXVNNI) != 0, (subleaf0_ecx & bit_AVX512VNNI) != 0};
#else
  return {};
#endif
}

}  // namespace camber
