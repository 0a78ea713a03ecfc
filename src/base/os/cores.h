#pragma once

namespace camber {

// The cores in the calling thread's CPU mask.
unsigned usable_cores();

}  // namespace camber
