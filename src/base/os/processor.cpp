#include "base/os/processor.h"

#include "base/os/form.h"

#ifdef CAMBER_LINUX_FORM
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>
#elif defined(__APPLE__)
#include <sys/sysctl.h>
#endif

#include <array>
#include <fstream>

namespace camber {

std::string processor_name() {
#ifdef CAMBER_LINUX_FORM
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);) {
    const size_t colon = line.find(": ");
    if (line.starts_with("model name") && colon != std::string::npos) return line.substr(colon + 2);
  }
#elif defined(__APPLE__)
  std::array<char, 256> name = {};
  size_t size = name.size() - 1;
  if (sysctlbyname("machdep.cpu.brand_string", name.data(), &size, nullptr, 0) == 0) return name.data();
#endif
  return "unnamed processor";
}

bool request_amx() {
#if defined(CAMBER_LINUX_FORM) && defined(__x86_64__)
  constexpr int kRequestPermission = 0x1023;  // ARCH_REQ_XCOMP_PERM
  constexpr int kTileData = 18;
  return syscall(SYS_arch_prctl, kRequestPermission, kTileData) == 0;
#else
  return false;
#endif
}

ArmExtensions arm_extensions() {
#if defined(CAMBER_LINUX_FORM) && defined(__aarch64__)
  constexpr unsigned long kInt8Matmul = 1 << 13;  // HWCAP2_I8MM, which is newer than glibc 2.28
  return {(getauxval(AT_HWCAP) & HWCAP_ASIMDHP) != 0, (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0,
          (getauxval(AT_HWCAP2) & kInt8Matmul) != 0};
#elif defined(__APPLE__)
  const auto has = [](const char* feature) {
    int value = 0;
    size_t size = sizeof value;
    return sysctlbyname(feature, &value, &size, nullptr, 0) == 0 && value != 0;
  };
  return {has("hw.optional.arm.FEAT_FP16"), has("hw.optional.arm.FEAT_DotProd"), has("hw.optional.arm.FEAT_I8MM")};
#else
  return {};
#endif
}

bool system_reserves_x18() {
#if defined(__APPLE__) && defined(__aarch64__)
  return true;
#else
  return false;
#endif
}

}  // namespace camber
