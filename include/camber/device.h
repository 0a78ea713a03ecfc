/* Plugging a GPU's driver into camber's runtime. docs/plug-ins.md is the guide.
 *
 * A driver allocates, copies and launches. Sessions, states, the NaN guard, timeouts, the warp and the pipelines stay
 * the runtime's own. The conventions are those of camber.h.
 */
#ifndef CAMBER_DEVICE_H
#define CAMBER_DEVICE_H

#include <camber/camber.h>

#ifdef __cplusplus
extern "C" {
#endif

/* With a width of 0 it is a buffer. Otherwise it is an RGBA image, with nothing between its rows of texels. */
typedef struct camber_allocation {
  size_t size; /* in bytes, and never 0 */
  size_t width;
  size_t height;
  size_t channel_bytes; /* 2 for float16, or 4 for float32 */
} camber_allocation;

typedef struct camber_argument {
  void* memory;
  size_t offset; /* always 0, unless the driver takes offsets */
  int64_t is_written;
} camber_argument;

/* `blocks` work-groups of `threads`, along one dimension. A kernel takes nothing but memory. */
typedef struct camber_launch {
  void* kernel;
  size_t blocks;
  size_t threads;
  const camber_argument* arguments;
  size_t argument_count;
} camber_launch;

/* Each function returns null, or the cause of its failure, which must last until that thread's next call. Memory,
 * kernels and recordings are the driver's own handles, and are never null. Work happens in the order of the calls.
 * Several sessions may call from their own threads at once.
 */
typedef struct camber_driver {
  size_t struct_size;
  void* context;              /* the first argument of each function */
  const char* name;           /* of the device, as "family:member" */
  const char* description;    /* of the hardware and the driver's version; compiled kernels are cached under it */
  const char* const* targets; /* best first, among "opencl", "opencl:images" and "amd:gfxN" */
  size_t target_count;
  int64_t takes_offsets; /* nonzero if an argument may start anywhere in a buffer */
  int64_t has_float64;
  int64_t pins_mapped_memory; /* nonzero if it stays readable once freed; only then is it mapped under a timeout */
  size_t image_row_alignment; /* in bytes, a power of two; 0 is any */

  const char* (*allocate)(void* context, const camber_allocation* allocation, void** memory);

  /* Both have finished with `data` when they return. An image is only written, and only whole. */
  const char* (*write)(void* context, void* memory, size_t offset, const void* data, size_t size);
  const char* (*read)(void* context, void* memory, size_t offset, void* data, size_t size);

  /* May be null. Lets kernels read host memory where it lies, or leaves `*memory` null to have it copied. */
  const char* (*map)(void* context, const void* data, size_t size, void** memory);

  /* For the OpenCL targets: builds OpenCL C that has one kernel. The binary lasts until that thread's next call. */
  const char* (*compile)(void* context, const char* source, const void** binary, size_t* size);

  /* From such a binary, or from an AMD code object that has one kernel. */
  const char* (*load)(void* context, const void* binary, size_t size, const char* symbol, void** kernel);

  /* A recording runs its launches one after another, each time that it is submitted. `rebind` gives one of them other
   * arguments. A recording that may be running is neither rebound nor submitted. */
  const char* (*record)(void* context, const camber_launch* launches, size_t count, void** recording);
  const char* (*rebind)(void* context, void* recording, size_t index, const camber_launch* launch);
  const char* (*submit)(void* context, void* recording);

  /* The first says at once whether all submitted work has ended. The second waits for that. */
  const char* (*poll)(void* context, int* is_idle);
  const char* (*wait)(void* context);

  /* Of memory, a kernel or a recording. */
  void (*release)(void* context, void* handle);
} camber_driver;
#define CAMBER_DRIVER_INIT \
  {sizeof(camber_driver),  \
   NULL,                   \
   NULL,                   \
   NULL,                   \
   NULL,                   \
   0,                      \
   0,                      \
   0,                      \
   0,                      \
   0,                      \
   NULL,                   \
   NULL,                   \
   NULL,                   \
   NULL,                   \
   NULL,                   \
   NULL,                   \
   NULL,                   \
   NULL,                   \
   NULL,                   \
   NULL,                   \
   NULL,                   \
   NULL}

/* From now on, the driver's name is a device for sessions, pipelines and warps. "auto" never takes it. The struct and
 * its strings are copied, but its context and functions must last as long as the process. */
CAMBER_API camber_status camber_plug_in(const camber_driver* driver);

#ifdef __cplusplus
}
#endif

#endif
