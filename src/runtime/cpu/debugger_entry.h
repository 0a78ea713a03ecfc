// Names for code that no file holds, through the JIT interface of gdb, which lldb also reads.
#pragma once

#include <memory>
#include <span>

#include "base/os/perf_map.h"

namespace camber::cpu {

// A debugger knows the functions, which lie in `image`, for as long as the result is held.
std::shared_ptr<void> show_to_debuggers(std::span<const std::byte> image, std::span<const NamedCode> functions);

}  // namespace camber::cpu
