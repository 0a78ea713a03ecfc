// A window that slides down a tensor which is never stored whole.
#pragma once

#include "compiler/backends/cpu/kernels/vector.h"

namespace camber::kernels {

// For one step, the window holds rows [held, end), of which those before `first` were computed at earlier steps.
struct Rows {
  int held;
  int first;
  int end;
};

// Moves the rows that are kept to the front of `window`, and gives the address that row 0 would have.
template <long RowSize, class T>
CAMBER_INLINE T* slide(T* window, const Rows& before, const Rows& now) {
  if (now.held != before.held) {
    const T* kept = window + (now.held - before.held) * RowSize;
    for (long row = 0; row < now.first - now.held; ++row) {
      CAMBER_PRAGMA(clang loop vectorize(assume_safety))
      for (long i = 0; i < RowSize; ++i) window[row * RowSize + i] = kept[row * RowSize + i];
    }
  }
  return window - now.held * RowSize;
}

// Calls step(before, now) for each of a task's steps, with the rows of every member. `last` lies in scratch, and tells
// a task that follows another what the windows hold.
template <long StepsPerTask, long Members, class Step>
CAMBER_INLINE void walk(const Rows (*steps)[Members], const Rows (*openings)[Members], long task, bool follows,
                        const Rows*& last, Step step) {
  if (!follows) last = openings[task];
  CAMBER_ROLLED
  for (long number = 0; number < StepsPerTask; ++number) {
    const Rows* now = number == 0 && !follows ? openings[task] : steps[task * StepsPerTask + number];
    step(last, now);
    last = now;
  }
}

}  // namespace camber::kernels
