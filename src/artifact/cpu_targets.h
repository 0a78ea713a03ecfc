// The CPU targets that artifacts can hold, and which of them this machine runs.
#pragma once

#include <string>
#include <vector>

namespace camber {

// Every named target that this processor and operating system support, best first.
std::vector<std::string> supported_cpu_targets();

// The same, each after its forms with an extension that this machine has, such as x86-64-v4+vnni.
std::vector<std::string> supported_cpu_variants();

// The dot-product instructions. Kernels of `fast` choose them at run time.
struct Vnni {
  bool avx = false;
  bool avx512 = false;
};
Vnni supported_vnni();

}  // namespace camber
