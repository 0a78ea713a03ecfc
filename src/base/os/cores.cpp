#include "base/os/cores.h"

#include <sched.h>

#include <algorithm>
#include <thread>

namespace camber {

unsigned usable_cores() {
  cpu_set_t mask;
  if (sched_getaffinity(0, sizeof mask, &mask) != 0) return std::max(1U, std::thread::hardware_concurrency());
  return static_cast<unsigned>(CPU_COUNT(&mask));
}

}  // namespace camber
