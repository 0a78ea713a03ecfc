// Kernels that follow run-time sizes, in what C++ and OpenCL C have in common. Each takes the four buffers a to d, and
// runs as four tasks.

// c = 2 b, over a[0] rows of three.
KERNEL(twice) {
  for (long i = TASK; i < 3 * AS(long, a)[0]; i += 4) AS(float, c)[i] = 2 * AS(float, b)[i];
}

// c is what is not negative in those rows, and d[0] its length.
KERNEL(filter) {
  if (TASK != 0) return;
  long count = 0;
  for (long i = 0; i < 3 * AS(long, a)[0]; ++i) {
    if (!(AS(float, b)[i] < 0)) AS(float, c)[count++] = AS(float, b)[i];
  }
  AS(long, d)[0] = count;
}

// Reads the first elements of b and of c, even if they are empty.
KERNEL(peek) { AS(float, d)[TASK] = AS(float, b)[TASK % 3] + AS(float, c)[TASK % 3]; }

// These two count a loop's trips down in b, from a[0]. Its condition is the second byte of c.
KERNEL(arm) {
  if (TASK == 0) c[1] = (AS(float, b)[0] = AS(float, a)[0]) > 0;
}
KERNEL(tick) {
  if (TASK == 0) c[1] = (AS(float, b)[0] -= 1) > 0;
}

KERNEL(assign) { AS(float, b)[TASK] = AS(float, a)[TASK]; }
KERNEL(accumulate) { AS(float, b)[TASK] += AS(float, a)[TASK]; }
