#include "tools/demo/toy_model.h"

#include <cstdint>

// ELF and Mach-O both have these directives. There is one symbol, since Apple's linker may move any two apart.
asm(".data\n"
    ".balign 8\n"
    "camber_toy_model:\n"
    ".quad 2f - 1f\n"
    "1: .incbin \"" CAMBER_TOY_MODEL
    "\"\n"
    "2: .byte 0\n"
    ".text");

// The size, and then the bytes.
extern "C" [[gnu::visibility("hidden")]] const uint64_t camber_toy_model[] asm("camber_toy_model");

namespace camber::demo {

std::span<const std::byte> toy_model() {
  return {reinterpret_cast<const std::byte*>(camber_toy_model + 1), static_cast<size_t>(camber_toy_model[0])};
}

}  // namespace camber::demo
