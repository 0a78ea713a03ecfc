/* camber's C API: sessions, warps and openpilot's two pipelines. docs/reference/c-api.md is the guide.
 *
 * A function that can fail returns a status, and camber_last_error() then names the cause. Nothing aborts or prints,
 * and a step that succeeds allocates nothing. Handles are independent of each other; using one from two threads at once
 * is an error. Strings are UTF-8.
 *
 * A struct that starts with `struct_size` may gain fields at its end. Start it from its _INIT macro, and the program
 * will work with later releases too. Structs that the library returns by pointer may also grow. No other ever changes.
 */
#ifndef CAMBER_CAMBER_H
#define CAMBER_CAMBER_H

#include <stddef.h>
#include <stdint.h>

#define CAMBER_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Statuses ---- */

typedef int32_t camber_status;
enum {
  CAMBER_OK = 0,
  CAMBER_BAD_INPUT = 1,   /* the caller's file, argument or usage */
  CAMBER_ENVIRONMENT = 2, /* memory, the disk, or no variant for this machine */
  CAMBER_DEVICE = 3,      /* an absent or failing device */
  CAMBER_DEADLINE = 4,    /* a load or a step took longer than allowed, and was given up */
  CAMBER_NON_FINITE = 5,  /* a step gave NaN or infinity and was discarded; the next one works */
  CAMBER_INTERNAL = 6     /* a fault in camber */
};

/* The message of this thread's latest failure, valid until its next one. */
CAMBER_API const char* camber_last_error(void);

/* The library's release, as "major.minor.patch". */
CAMBER_API const char* camber_version(void);

/* ---- What an artifact says about itself ---- */

/* ONNX's numbers. What a model declares as float16 is float32 here. A bool is one byte, 0 or 1. */
typedef int32_t camber_dtype;
enum {
  CAMBER_FLOAT32 = 1,
  CAMBER_UINT8 = 2,
  CAMBER_INT8 = 3,
  CAMBER_UINT16 = 4,
  CAMBER_INT16 = 5,
  CAMBER_INT32 = 6,
  CAMBER_INT64 = 7,
  CAMBER_BOOL = 9,
  CAMBER_FLOAT64 = 11,
  CAMBER_UINT32 = 12,
  CAMBER_UINT64 = 13
};

/* A dense array, last axis contiguous. */
typedef struct camber_tensor {
  const char* name;
  camber_dtype dtype;
  int32_t bounded_axis; /* -1, or the first axis of an output whose size the data decides */
  size_t rank;
  const int64_t* shape;       /* with the upper bound of each size that varies */
  size_t size;                /* in bytes, of that shape */
  const void* data;           /* null but in a pipeline's result */
  const int64_t* least_shape; /* the lower bounds */
} camber_tensor;

typedef struct camber_property {
  const char* key;
  const char* value;
} camber_property;

/* A head: the part [start, stop) of the first output's last axis. */
typedef struct camber_slice {
  const char* name;
  int64_t start;
  int64_t stop;
} camber_slice;

/* Part of a session or a pipeline: it, and all that it returns, lasts until that is destroyed. A look-up that finds
 * nothing gives null. */
typedef struct camber_model camber_model;

CAMBER_API size_t camber_model_input_count(const camber_model* model);
CAMBER_API const camber_tensor* camber_model_input(const camber_model* model, size_t index);
CAMBER_API size_t camber_model_output_count(const camber_model* model);
CAMBER_API const camber_tensor* camber_model_output(const camber_model* model, size_t index);
CAMBER_API size_t camber_model_metadata_count(const camber_model* model);
CAMBER_API const camber_property* camber_model_metadata(const camber_model* model, size_t index);
CAMBER_API size_t camber_model_slice_count(const camber_model* model);
CAMBER_API const camber_slice* camber_model_slice(const camber_model* model, size_t index);
CAMBER_API const char* camber_model_device(const camber_model* model); /* such as "cpu" */
CAMBER_API const char* camber_model_target(const camber_model* model); /* such as "x86-64-v3" */
/* Why it runs on that device, for people: with "auto", what kept it from any better one. */
CAMBER_API const char* camber_model_device_reason(const camber_model* model);

/* The CUstream or cl_command_queue on which a GPU runs the steps, and the one on which a pipeline reads frames in
 * device memory; otherwise null. Work that fills such memory must have ended before a step, or these streams must have
 * been made to wait for it.
 */
CAMBER_API void* camber_model_stream(const camber_model* model);
CAMBER_API void* camber_model_warp_stream(const camber_model* model);

/* ---- Sessions ---- */

typedef struct camber_load_options {
  size_t struct_size;
  const char* device;  /* "cpu", "cuda[:N]" or "opencl[:N]"; null is "auto" */
  const char* target;  /* runs this variant; null is the best one */
  int64_t threads;     /* that share a step on a CPU, the caller's included */
  double load_timeout; /* in seconds; 0 is none */
  double step_timeout;
  const char* opencl_form; /* "buffers" or "images"; null is the one that suits the device */
  void* opencl_queue;      /* an in-order cl_command_queue to run on, in its context; null is one of camber's own */
  int64_t streaming;       /* nonzero leaves none of the file in the page cache */
} camber_load_options;
#define CAMBER_LOAD_OPTIONS_INIT {sizeof(camber_load_options), NULL, NULL, 1, 0, 0, NULL, NULL, 0}

/* Device memory is that of the GPU which reads or writes it: an address in CUDA's primary context, or a cl_mem buffer
 * in the context of the OpenCL queue. */
typedef int32_t camber_location;
enum { CAMBER_IN_HOST_MEMORY = 0, CAMBER_IN_DEVICE_MEMORY = 1 };

/* May be added to the location of an input or an output, as in `CAMBER_IN_HOST_MEMORY | CAMBER_HOLDING(CAMBER_INT32)`.
 * A step then refuses the buffer for a tensor of another type. */
#define CAMBER_HOLDING(dtype) ((dtype) << 8)

/* The caller's memory, aligned as its elements are, used in place for one step. `size` is in bytes. */
typedef struct camber_input {
  const void* data;
  size_t size;
  camber_location location;
} camber_input;

typedef struct camber_output {
  void* data;
  size_t size;
  camber_location location;
} camber_output;

typedef struct camber_session camber_session;

/* `options` may be null. An artifact holds native code, so load only what you would also execute. */
CAMBER_API camber_status camber_session_create(const char* path, const camber_load_options* options,
                                               camber_session** session);
CAMBER_API void camber_session_destroy(camber_session* session);
CAMBER_API const camber_model* camber_session_model(const camber_session* session);

/* Takes one buffer for each input and each output, in the model's order. No output may overlap another buffer. After
 * any failure the states are as they were. Each input has the `shape` of its camber_tensor. An output with a bounded
 * axis gets zeros after its elements. */
CAMBER_API camber_status camber_session_step(camber_session* session, const camber_input* inputs, size_t input_count,
                                             const camber_output* outputs, size_t output_count);

typedef struct camber_shape {
  size_t rank;
  const int64_t* sizes;
} camber_shape;

/* The same with a shape for each input, within its bounds; null gives the upper ones. The buffer of an output whose
 * size varies may be larger than the step needs, and nothing is written after its elements. */
CAMBER_API camber_status camber_session_step_sized(camber_session* session, const camber_input* inputs,
                                                   const camber_shape* input_shapes, size_t input_count,
                                                   const camber_output* outputs, size_t output_count);

typedef struct camber_bound_input {
  const char* name;
  camber_input buffer;
  camber_shape shape; /* with a rank of 0, its upper bounds */
} camber_bound_input;

typedef struct camber_bound_output {
  const char* name;
  camber_output buffer;
} camber_bound_output;

/* The same by name, in any order. It takes every input, and only the outputs that are wanted. */
CAMBER_API camber_status camber_session_run(camber_session* session, const camber_bound_input* inputs,
                                            size_t input_count, const camber_bound_output* outputs,
                                            size_t output_count);

/* The bytes that such a step needs in each output's buffer. It runs nothing, and refuses the shapes that a step would.
 */
CAMBER_API camber_status camber_session_output_sizes(camber_session* session, const camber_shape* input_shapes,
                                                     size_t input_count, size_t* sizes, size_t output_count);

/* The shape of an output after the last step, or null. Its elements lie densely at the front of the buffer. */
CAMBER_API const int64_t* camber_session_output_shape(const camber_session* session, size_t index);

/* Zeroes every state. */
CAMBER_API camber_status camber_session_reset(camber_session* session);

/* ---- Frames and warps ---- */

/* Rows of Y, then half as many rows of interleaved U and V. */
typedef struct camber_nv12_layout {
  int64_t width;
  int64_t height;
  int64_t stride;    /* bytes from row to row; with 0, frames are packed and must have exactly that length */
  int64_t uv_offset; /* the byte at which chroma starts; 0 is straight after the last row of Y */
} camber_nv12_layout;

/* As the camera driver of comma's devices lays frames out. `size`, if not null, receives the bytes that it allocates.
 */
CAMBER_API camber_status camber_nv12_comma(int64_t width, int64_t height, camber_nv12_layout* layout, size_t* size);

enum {
  CAMBER_FRAME_NV12 = 0, /* a plane of Y, and one of U and V in turn at half the width and height */
  CAMBER_FRAME_NV21 = 1, /* with V before U */
  CAMBER_FRAME_I420 = 2, /* planes of Y, U and V */
  CAMBER_FRAME_YUYV = 3, /* one plane, in which two pixels share their U and V */
  CAMBER_FRAME_UYVY = 4,
  CAMBER_FRAME_RGB = 5, /* one plane, of three bytes for each pixel */
  CAMBER_FRAME_BGR = 6,
  CAMBER_FRAME_GRAY = 7
};

/* A frame of any of those formats. Each function that takes a camber_nv12_layout has a twin for this, named `_any`. */
typedef struct camber_frame_layout {
  size_t struct_size;
  int64_t width;
  int64_t height;
  int64_t format;
  /* Each plane's bytes from row to row. With only the first, the others follow from it. With none, frames are packed
   * and must have exactly that length. */
  int64_t strides[3];
  int64_t offsets[3]; /* the byte at which each plane starts; if all are 0, each follows the one before */
} camber_frame_layout;
#define CAMBER_FRAME_LAYOUT_INIT {sizeof(camber_frame_layout), 0, 0, CAMBER_FRAME_NV12, {0, 0, 0}, {0, 0, 0}}

/* Read in place, and not kept. In host memory each plane may have a buffer of its own: the frame is then the first
 * plane, a field named `chroma` points to the one or two others, and the layout's offsets are not used. */
typedef struct camber_frame {
  const void* data;
  size_t size;
} camber_frame;

/* The virtual cameras of openpilot's models. */
typedef int32_t camber_view;
enum { CAMBER_VIEW_NARROW = 0, CAMBER_VIEW_WIDE = 1, CAMBER_VIEW_CABIN = 2 };

/* The matrix, row by row, from a view's pixel to that of a camera with this frame size. A `focal` of 0 is looked up
 * from the size. `calibration` is roll, pitch and yaw in radians, or null for zeros. */
CAMBER_API camber_status camber_warp_matrix(camber_view view, int64_t width, int64_t height, double focal,
                                            const float calibration[3], float matrix[9]);

typedef int32_t camber_planes;
enum {
  CAMBER_PLANES_YUV420 = 0, /* bytes, [6, height/2, width/2], as openpilot packs them */
  CAMBER_PLANES_LUMA = 1    /* bytes, [height, width] */
};

/* The bilinear ones are openpilot's older warp. Unless there is a fill, what lies outside the frame is 0 with the
 * first, as until openpilot 0.9.5, and the frame's edge with the second. */
enum { CAMBER_NEAREST = 0, CAMBER_BILINEAR = 1, CAMBER_BILINEAR_CLAMPED = 2 };

typedef struct camber_warp_options {
  size_t struct_size;
  int64_t width; /* of the view */
  int64_t height;
  camber_planes planes;
  int32_t fill; /* for luma, the value of what lies outside the frame; with -1, the frame's edge repeats */
  int64_t interpolation;
  const char* device; /* "cpu", "cuda[:N]" or "opencl[:N]"; null is "cpu", or that of `opencl_queue` */
  camber_location frame_location;
  camber_location view_location;
  void* opencl_queue; /* as for a load */
  const camber_frame* chroma;
} camber_warp_options;
#define CAMBER_WARP_OPTIONS_INIT \
  {sizeof(camber_warp_options), 512, 256, CAMBER_PLANES_YUV420, -1, CAMBER_NEAREST, NULL, 0, 0, NULL, NULL}

/* `matrix` takes the view's pixel to the frame's; any matrix is safe, and every device gives the same bytes. `options`
 * may be null. */
CAMBER_API camber_status camber_warp(camber_frame frame, const camber_nv12_layout* layout, const float matrix[9],
                                     const camber_warp_options* options, void* view, size_t view_size);
CAMBER_API camber_status camber_warp_any(camber_frame frame, const camber_frame_layout* layout, const float matrix[9],
                                         const camber_warp_options* options, void* view, size_t view_size);

enum { CAMBER_RGB = 0, CAMBER_BGR = 1 };
enum { CAMBER_STRETCH = 0, CAMBER_LETTERBOX = 1, CAMBER_LETTERBOX_TOP_LEFT = 2, CAMBER_CROP = 3 };
enum { CAMBER_BT601 = 0, CAMBER_BT709 = 1, CAMBER_BT2020 = 2 };

/* The picture that most other vision models take, sampled bilinearly. Every device gives the same bits. */
typedef struct camber_picture_options {
  size_t struct_size;
  int64_t width; /* these two have no default */
  int64_t height;
  camber_dtype dtype;    /* CAMBER_FLOAT32 or CAMBER_UINT8 */
  int32_t order;         /* CAMBER_RGB or CAMBER_BGR */
  int32_t channels_last; /* [height, width, 3] in place of [3, height, width] */
  int32_t fit;           /* a letterbox or a centre crop keeps the frame's proportions */
  int64_t fill;          /* of what lies outside the frame; under a matrix, -1 repeats the frame's edge */
  float mean[3];         /* a float is (value - mean) / deviation, for values from 0 to 255 in the picture's order */
  float deviation[3];
  int32_t color_matrix; /* a YUV frame's */
  int32_t full_range;   /* its black and white are 0 and 255, not 16 and 235 */
  int64_t region[4];    /* the left, top, width and height of the part of the frame to fit; all 0 is the whole */
  const float* matrix;  /* 3x3, from the picture's pixel to the frame's, in place of a region and a fit; or null */
  const char* device;   /* these five are as for a warp */
  camber_location frame_location;
  camber_location picture_location;
  void* opencl_queue;
  const camber_frame* chroma;
} camber_picture_options;
#define CAMBER_PICTURE_OPTIONS_INIT \
  {sizeof(camber_picture_options),  \
   0,                               \
   0,                               \
   CAMBER_FLOAT32,                  \
   0,                               \
   0,                               \
   0,                               \
   114,                             \
   {0, 0, 0},                       \
   {1, 1, 1},                       \
   0,                               \
   0,                               \
   {0, 0, 0, 0},                    \
   NULL,                            \
   NULL,                            \
   0,                               \
   0,                               \
   NULL,                            \
   NULL}

CAMBER_API camber_status camber_warp_picture(camber_frame frame, const camber_nv12_layout* layout,
                                             const camber_picture_options* options, void* picture, size_t picture_size);
CAMBER_API camber_status camber_warp_picture_any(camber_frame frame, const camber_frame_layout* layout,
                                                 const camber_picture_options* options, void* picture,
                                                 size_t picture_size);

/* The left, top, width and height at which the frame or its region lies in the picture, for mapping boxes back. A
 * crop reaches past the picture's edges. */
CAMBER_API camber_status camber_picture_placement(const camber_nv12_layout* layout,
                                                  const camber_picture_options* options, int64_t placement[4]);
CAMBER_API camber_status camber_picture_placement_any(const camber_frame_layout* layout,
                                                      const camber_picture_options* options, int64_t placement[4]);

/* ---- openpilot's pipelines ---- */

/* A pipeline's named arrays: the keys of openpilot's parser, "raw", and what is computed from them. Their addresses are
 * fixed, so look them up once; each step overwrites their values. A look-up that finds nothing gives null. */
typedef struct camber_result camber_result;

CAMBER_API size_t camber_result_count(const camber_result* result);
CAMBER_API const camber_tensor* camber_result_at(const camber_result* result, size_t index);
CAMBER_API const camber_tensor* camber_result_find(const camber_result* result, const char* name);

typedef struct camber_driving_options {
  size_t struct_size;
  double focal; /* in pixels; 0 is looked up from the frame size */
  double wide_focal;
  const camber_nv12_layout* wide_layout; /* null is the road camera's */
  const char* warp_device;               /* a device's name; with null, each frame is warped where it lies */
  const camber_property* settings;       /* these replace the artifact's */
  size_t setting_count;
  const camber_frame_layout* wide_frame_layout; /* in place of `wide_layout`, for any format */
} camber_driving_options;
#define CAMBER_DRIVING_OPTIONS_INIT {sizeof(camber_driving_options), 0, 0, NULL, NULL, NULL, 0, NULL}

typedef struct camber_named_input {
  const char* name;
  camber_input buffer;
} camber_named_input;

/* In place of a speed: the model's own estimate is used. */
#define CAMBER_ESTIMATED_SPEED (-1e300)

typedef struct camber_driving_inputs {
  size_t struct_size;
  camber_frame road;
  camber_frame wide;        /* with no data, both warps read `road` */
  const float* calibration; /* roll, pitch and yaw in radians; null is zeros */
  const float* transforms;  /* two 3x3 matrices that replace the calibration and the focal lengths, or null */
  int32_t desire;           /* 1 to 7, or 0 for none; the model sees a pulse when it changes */
  int32_t right_hand_drive;
  double speed;         /* m/s, or CAMBER_ESTIMATED_SPEED, the default */
  double lateral_delay; /* seconds */
  double longitudinal_delay;
  const double* action_t;           /* lateral and longitudinal, used as they are; with null they follow the delays */
  int64_t frame_id;                 /* -1 is the one after the last */
  const camber_named_input* inputs; /* the model's other inputs; those left out are zero */
  size_t input_count;
  camber_location road_location;
  camber_location wide_location;
  const camber_frame* road_chroma;
  const camber_frame* wide_chroma;
} camber_driving_inputs;
#define CAMBER_DRIVING_INPUTS_INIT \
  {sizeof(camber_driving_inputs),  \
   {NULL, 0},                      \
   {NULL, 0},                      \
   NULL,                           \
   NULL,                           \
   0,                              \
   0,                              \
   CAMBER_ESTIMATED_SPEED,         \
   0.2,                            \
   0.15,                           \
   NULL,                           \
   -1,                             \
   NULL,                           \
   0,                              \
   0,                              \
   0,                              \
   NULL,                           \
   NULL}

typedef struct camber_driving camber_driving;

/* For a driving model compiled with --openpilot. `options` and `load` may be null. */
CAMBER_API camber_status camber_driving_create(const char* path, const camber_nv12_layout* layout,
                                               const camber_driving_options* options, const camber_load_options* load,
                                               camber_driving** driving);
CAMBER_API camber_status camber_driving_create_any(const char* path, const camber_frame_layout* layout,
                                                   const camber_driving_options* options,
                                                   const camber_load_options* load, camber_driving** driving);
CAMBER_API void camber_driving_destroy(camber_driving* driving);
CAMBER_API const camber_model* camber_driving_model(const camber_driving* driving);
CAMBER_API const camber_result* camber_driving_result(const camber_driving* driving);

/* After any failure, the next step runs as if this one had never been. */
CAMBER_API camber_status camber_driving_step(camber_driving* driving, const camber_driving_inputs* inputs);

/* Forgets every earlier step. */
CAMBER_API camber_status camber_driving_reset(camber_driving* driving);

typedef struct camber_monitor_options {
  size_t struct_size;
  double focal;            /* in pixels; 0 is looked up from the frame size */
  const char* warp_device; /* as for driving */
} camber_monitor_options;
#define CAMBER_MONITOR_OPTIONS_INIT {sizeof(camber_monitor_options), 0, NULL}

typedef struct camber_monitor_inputs {
  size_t struct_size;
  camber_frame frame;
  const float* calibration; /* roll, pitch and yaw, which go to the model and do not turn the picture; null is zeros */
  const float* transform;   /* a 3x3 matrix that replaces the focal length, or null */
  int64_t frame_location;   /* a camber_location */
  const camber_frame* chroma;
} camber_monitor_inputs;
#define CAMBER_MONITOR_INPUTS_INIT {sizeof(camber_monitor_inputs), {NULL, 0}, NULL, NULL, 0, NULL}

typedef struct camber_monitor camber_monitor;

/* For a driver-monitoring model compiled with --openpilot. `options` and `load` may be null. */
CAMBER_API camber_status camber_monitor_create(const char* path, const camber_nv12_layout* layout,
                                               const camber_monitor_options* options, const camber_load_options* load,
                                               camber_monitor** monitor);
CAMBER_API camber_status camber_monitor_create_any(const char* path, const camber_frame_layout* layout,
                                                   const camber_monitor_options* options,
                                                   const camber_load_options* load, camber_monitor** monitor);
CAMBER_API void camber_monitor_destroy(camber_monitor* monitor);
CAMBER_API const camber_model* camber_monitor_model(const camber_monitor* monitor);
CAMBER_API const camber_result* camber_monitor_result(const camber_monitor* monitor);
CAMBER_API camber_status camber_monitor_step(camber_monitor* monitor, const camber_monitor_inputs* inputs);
CAMBER_API camber_status camber_monitor_reset(camber_monitor* monitor);

/* ---- Plug-ins ----
 *
 * A driver allocates, copies and launches. Sessions, states, the NaN guard, timeouts, the warp and the pipelines stay
 * the runtime's own. docs/reference/plug-ins.md is the guide. */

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
