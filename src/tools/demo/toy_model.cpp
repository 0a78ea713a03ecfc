#include "tools/demo/toy_model.h"

asm(".pushsection .rodata\n"
    "camber_toy_model_start:\n"
    ".incbin \"" CAMBER_TOY_MODEL
    "\"\n"
    "camber_toy_model_end:\n"
    ".popsection");

extern "C" [[gnu::visibility("hidden")]] const std::byte camber_toy_model_start[];
extern "C" [[gnu::visibility("hidden")]] const std::byte camber_toy_model_end[];

namespace camber::demo {

std::span<const std::byte> toy_model() { return {camber_toy_model_start, camber_toy_model_end}; }

}  // namespace camber::demo
