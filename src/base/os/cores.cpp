#include "base/os/cores.h"

#include <sched.h>

#include <algorithm>
#include <thread>

#include "base/os/form.h"

namespace camber {

unsigned usable_cores() {
#ifdef CAMBER_LINUX_FORM
  if (cpu_set_t mask; sched_getaffinity(0, sizeof mask, &mask) == 0) return static_cast<unsigned>(CPU_COUNT(&mask));
#endif
  return std::max(1U, std::thread::hardware_concurrency());
}

}  // namespace camber
