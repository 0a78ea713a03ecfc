// Arithmetic whose bits do not depend on how the calling thread has set up its floating-point unit.
#pragma once

#include <cfenv>

namespace camber {

// Runs `compute`, which must not throw, with ties rounding to even, denormals kept and no traps.
template <class Compute>
void in_default_float_mode(const Compute& compute) {
  // Compilers move arithmetic across a change of mode, but not out of a call that they cannot see through.
  void (*const volatile run)(const Compute&) = [](const Compute& body) { body(); };
  std::fenv_t callers_mode;
  std::fegetenv(&callers_mode);
  std::fesetenv(FE_DFL_ENV);
  run(compute);
  std::fesetenv(&callers_mode);
}

}  // namespace camber
