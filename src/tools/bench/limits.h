// What one core of this machine can do at best, to hold a profile against.
#pragma once

#include <string_view>

namespace camber {

struct MachineLimits {
  double gflops = 0;     // float32 multiply-adds counted as two, for each second
  double gigabytes = 0;  // read from memory, for each second
};

// With the vectors of `target`, which this processor must run. Takes a fraction of a second and 128 MiB.
MachineLimits measure_limits(std::string_view target);

}  // namespace camber
