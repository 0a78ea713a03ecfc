#include "runtime/opencl/driver.h"

#include <dlfcn.h>

#include <array>

#include "base/error.h"

namespace camber::opencl {
namespace {

// The first counts down from -1, and the second from -30.
constexpr std::array kFailures = {"DEVICE_NOT_FOUND",
                                  "DEVICE_NOT_AVAILABLE",
                                  "COMPILER_NOT_AVAILABLE",
                                  "MEM_OBJECT_ALLOCATION_FAILURE",
                                  "OUT_OF_RESOURCES",
                                  "OUT_OF_HOST_MEMORY",
                                  "PROFILING_INFO_NOT_AVAILABLE",
                                  "MEM_COPY_OVERLAP",
                                  "IMAGE_FORMAT_MISMATCH",
                                  "IMAGE_FORMAT_NOT_SUPPORTED",
                                  "BUILD_PROGRAM_FAILURE",
                                  "MAP_FAILURE",
                                  "MISALIGNED_SUB_BUFFER_OFFSET",
                                  "EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST",
                                  "COMPILE_PROGRAM_FAILURE",
                                  "LINKER_NOT_AVAILABLE",
                                  "LINK_PROGRAM_FAILURE",
                                  "DEVICE_PARTITION_FAILED",
                                  "KERNEL_ARG_INFO_NOT_AVAILABLE"};
constexpr std::array kMisuses = {"INVALID_VALUE",           "INVALID_DEVICE_TYPE",
                                 "INVALID_PLATFORM",        "INVALID_DEVICE",
                                 "INVALID_CONTEXT",         "INVALID_QUEUE_PROPERTIES",
                                 "INVALID_COMMAND_QUEUE",   "INVALID_HOST_PTR",
                                 "INVALID_MEM_OBJECT",      "INVALID_IMAGE_FORMAT_DESCRIPTOR",
                                 "INVALID_IMAGE_SIZE",      "INVALID_SAMPLER",
                                 "INVALID_BINARY",          "INVALID_BUILD_OPTIONS",
                                 "INVALID_PROGRAM",         "INVALID_PROGRAM_EXECUTABLE",
                                 "INVALID_KERNEL_NAME",     "INVALID_KERNEL_DEFINITION",
                                 "INVALID_KERNEL",          "INVALID_ARG_INDEX",
                                 "INVALID_ARG_VALUE",       "INVALID_ARG_SIZE",
                                 "INVALID_KERNEL_ARGS",     "INVALID_WORK_DIMENSION",
                                 "INVALID_WORK_GROUP_SIZE", "INVALID_WORK_ITEM_SIZE",
                                 "INVALID_GLOBAL_OFFSET",   "INVALID_EVENT_WAIT_LIST",
                                 "INVALID_EVENT",           "INVALID_OPERATION",
                                 "INVALID_GL_OBJECT",       "INVALID_BUFFER_SIZE",
                                 "INVALID_MIP_LEVEL",       "INVALID_GLOBAL_WORK_SIZE",
                                 "INVALID_PROPERTY",        "INVALID_IMAGE_DESCRIPTOR"};

std::string name_of(Result result) {
  const auto number = static_cast<size_t>(-int64_t{result});
  if (number - 1 < kFailures.size()) return formatted("CL_{}", kFailures[number - 1]);
  if (number - 30 < kMisuses.size()) return formatted("CL_{}", kMisuses[number - 30]);
  return "an error of the driver's own";
}

// One that is already in the process comes first, or a preloaded checker such as Oclgrind would see nothing.
// Qualcomm's and Arm's drivers may come without a loader, under the shorter name.
void* open_library() {
  if (dlsym(RTLD_DEFAULT, "clGetPlatformIDs") != nullptr) return RTLD_DEFAULT;
  if (void* library = dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_LOCAL)) return library;
  const std::string cause = printable(dlerror());
  if (void* library = dlopen("libOpenCL.so", RTLD_NOW | RTLD_LOCAL)) return library;
  fail(ErrorKind::Device, "the OpenCL loader cannot be opened ({})", cause);
}

}  // namespace

void fail_call(const char* symbol, Result result) {
  if (result == kNotCalled) fail_as_forked();
  fail(ErrorKind::Device, "{} failed with {} ({})", symbol, name_of(result), result);
}

void* find_symbol(void* library, const char* symbol) {
  void* address = dlsym(library, symbol);
  if (address == nullptr) fail(ErrorKind::Device, "the OpenCL loader lacks {}; camber needs OpenCL 1.2", symbol);
  return address;
}

const Driver& driver() {
  static const Driver kOpened = {open_library()};
  return kOpened;
}

}  // namespace camber::opencl
