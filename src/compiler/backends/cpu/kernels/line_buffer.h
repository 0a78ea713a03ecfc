// A line buffer slides down a tensor that is never stored whole.
#pragma once

#include "compiler/backends/cpu/kernels/operations.h"

namespace camber::kernels {

// In one round, the buffer holds rows [held, end), of which those before `first` were computed in earlier rounds.
struct Rows {
  int held;
  int first;
  int end;
};

// Moves the rows that are kept to the front of `buffer`, and gives the address that row 0 would have.
template <long RowSize, class T>
CAMBER_INLINE T* slide(T* buffer, const Rows& before, const Rows& now) {
  if (now.held != before.held) {
    const T* kept = buffer + (now.held - before.held) * RowSize;
    for (long row = 0; row < now.first - now.held; ++row) {
      CAMBER_PRAGMA(clang loop vectorize(assume_safety))
      for (long i = 0; i < RowSize; ++i) buffer[row * RowSize + i] = kept[row * RowSize + i];
    }
  }
  return buffer - now.held * RowSize;
}

// Calls compute(slab, first, end) for each image or matrix, of `Slab` rows among `Count`, that has rows to compute.
template <long Count, long Slab, class Compute>
CAMBER_INLINE void for_each_slab(const Rows& rows, Compute compute) {
  CAMBER_ROLLED
  for (long row = rows.first; row < rows.end;) {
    const long slab = Count == Slab ? 0 : quotient(row, Slab);
    const long end = min<long>(rows.end, (slab + 1) * Slab);
    compute(slab, row - slab * Slab, end - slab * Slab);
    row = end;
  }
}

// For sizes that a step decides. Calls compute(matrix, rows above it, first, end) for one task's share of the bands.
template <long MostRows, long Tasks, class Compute>
CAMBER_INLINE void for_each_band(long matrices, long rows, long task, Compute compute) {
  const long each = (rows + MostRows - 1) / MostRows;
  CAMBER_ROLLED
  for (long band = share(matrices * each, task, Tasks); band < share(matrices * each, task + 1, Tasks); ++band) {
    const long matrix = quotient(band, each);
    const long part = remainder(band, each);
    compute(matrix, matrix * rows, share(rows, part, each), share(rows, part + 1, each));
  }
}

// Calls run(before, now) for each of a task's rounds, with the rows of every node. `last` lies in scratch, and tells a
// task that follows another what the buffers hold.
template <long RoundsPerTask, long Nodes, class Run>
CAMBER_INLINE void walk(const Rows (*rounds)[Nodes], const Rows (*openings)[Nodes], long task, bool follows,
                        const Rows*& last, Run run) {
  if (!follows) last = openings[task];
  CAMBER_ROLLED
  for (long number = 0; number < RoundsPerTask; ++number) {
    const Rows* now = number == 0 && !follows ? openings[task] : rounds[task * RoundsPerTask + number];
    run(last, now);
    last = now;
  }
}

}  // namespace camber::kernels
