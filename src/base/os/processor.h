// What only the operating system can say about the processor.
#pragma once

#include <string>

namespace camber {

std::string processor_name();

// Whether this process may use the registers of AMX from now on.
bool request_amx();

// None on any other processor.
struct ArmExtensions {
  bool float16 = false;
  bool dot_product = false;
  bool int8_matmul = false;
};
ArmExtensions arm_extensions();

// macOS may overwrite AArch64's register x18 at any moment.
bool system_reserves_x18();

}  // namespace camber
