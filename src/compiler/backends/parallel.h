#pragma once

#include <cstddef>
#include <functional>

namespace camber::codegen {

// Calls `work` for each number below `count`, up to `jobs` at once. The first exception stops the rest, and is
// rethrown.
void in_parallel(size_t count, int jobs, const std::function<void(size_t)>& work);

}  // namespace camber::codegen
