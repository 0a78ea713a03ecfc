#include "runtime/opencl/driver.h"

#include <dlfcn.h>

#include <array>

#include "base/error.h"
#include "base/os/libraries.h"

namespace camber::opencl {
namespace {

#define CAMBER_NAMED(result) {result, #result}
constexpr auto kFailures = std::to_array<std::pair<cl_int, const char*>>({
    CAMBER_NAMED(CL_DEVICE_NOT_FOUND),
    CAMBER_NAMED(CL_DEVICE_NOT_AVAILABLE),
    CAMBER_NAMED(CL_COMPILER_NOT_AVAILABLE),
    CAMBER_NAMED(CL_MEM_OBJECT_ALLOCATION_FAILURE),
    CAMBER_NAMED(CL_OUT_OF_RESOURCES),
    CAMBER_NAMED(CL_OUT_OF_HOST_MEMORY),
    CAMBER_NAMED(CL_PROFILING_INFO_NOT_AVAILABLE),
    CAMBER_NAMED(CL_MEM_COPY_OVERLAP),
    CAMBER_NAMED(CL_IMAGE_FORMAT_MISMATCH),
    CAMBER_NAMED(CL_IMAGE_FORMAT_NOT_SUPPORTED),
    CAMBER_NAMED(CL_BUILD_PROGRAM_FAILURE),
    CAMBER_NAMED(CL_MAP_FAILURE),
    CAMBER_NAMED(CL_MISALIGNED_SUB_BUFFER_OFFSET),
    CAMBER_NAMED(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST),
    CAMBER_NAMED(CL_COMPILE_PROGRAM_FAILURE),
    CAMBER_NAMED(CL_LINKER_NOT_AVAILABLE),
    CAMBER_NAMED(CL_LINK_PROGRAM_FAILURE),
    CAMBER_NAMED(CL_DEVICE_PARTITION_FAILED),
    CAMBER_NAMED(CL_KERNEL_ARG_INFO_NOT_AVAILABLE),
    CAMBER_NAMED(CL_INVALID_VALUE),
    CAMBER_NAMED(CL_INVALID_DEVICE_TYPE),
    CAMBER_NAMED(CL_INVALID_PLATFORM),
    CAMBER_NAMED(CL_INVALID_DEVICE),
    CAMBER_NAMED(CL_INVALID_CONTEXT),
    CAMBER_NAMED(CL_INVALID_QUEUE_PROPERTIES),
    CAMBER_NAMED(CL_INVALID_COMMAND_QUEUE),
    CAMBER_NAMED(CL_INVALID_HOST_PTR),
    CAMBER_NAMED(CL_INVALID_MEM_OBJECT),
    CAMBER_NAMED(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR),
    CAMBER_NAMED(CL_INVALID_IMAGE_SIZE),
    CAMBER_NAMED(CL_INVALID_SAMPLER),
    CAMBER_NAMED(CL_INVALID_BINARY),
    CAMBER_NAMED(CL_INVALID_BUILD_OPTIONS),
    CAMBER_NAMED(CL_INVALID_PROGRAM),
    CAMBER_NAMED(CL_INVALID_PROGRAM_EXECUTABLE),
    CAMBER_NAMED(CL_INVALID_KERNEL_NAME),
    CAMBER_NAMED(CL_INVALID_KERNEL_DEFINITION),
    CAMBER_NAMED(CL_INVALID_KERNEL),
    CAMBER_NAMED(CL_INVALID_ARG_INDEX),
    CAMBER_NAMED(CL_INVALID_ARG_VALUE),
    CAMBER_NAMED(CL_INVALID_ARG_SIZE),
    CAMBER_NAMED(CL_INVALID_KERNEL_ARGS),
    CAMBER_NAMED(CL_INVALID_WORK_DIMENSION),
    CAMBER_NAMED(CL_INVALID_WORK_GROUP_SIZE),
    CAMBER_NAMED(CL_INVALID_WORK_ITEM_SIZE),
    CAMBER_NAMED(CL_INVALID_GLOBAL_OFFSET),
    CAMBER_NAMED(CL_INVALID_EVENT_WAIT_LIST),
    CAMBER_NAMED(CL_INVALID_EVENT),
    CAMBER_NAMED(CL_INVALID_OPERATION),
    CAMBER_NAMED(CL_INVALID_GL_OBJECT),
    CAMBER_NAMED(CL_INVALID_BUFFER_SIZE),
    CAMBER_NAMED(CL_INVALID_MIP_LEVEL),
    CAMBER_NAMED(CL_INVALID_GLOBAL_WORK_SIZE),
    CAMBER_NAMED(CL_INVALID_PROPERTY),
    CAMBER_NAMED(CL_INVALID_IMAGE_DESCRIPTOR),
});
#undef CAMBER_NAMED

const char* name_of(cl_int result) {
  for (const auto& [failure, name] : kFailures) {
    if (failure == result) return name;
  }
  return "an error of the driver's own";
}

// One that is already in the process comes first, or a preloaded checker such as Oclgrind would see nothing.
void* open_library() {
  if (dlsym(RTLD_DEFAULT, "clGetPlatformIDs") != nullptr) return RTLD_DEFAULT;
  if (void* library = dlopen(library_file("OpenCL", "1").c_str(), RTLD_NOW | RTLD_LOCAL)) return library;
  const std::string cause = printable(dlerror());
  if (void* library = dlopen(bare_opencl_driver(), RTLD_NOW | RTLD_LOCAL)) return library;
  fail(ErrorKind::Device, "the OpenCL loader cannot be opened ({})", cause);
}

}  // namespace

void fail_call(const char* symbol, cl_int result) {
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
