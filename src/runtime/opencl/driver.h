// The part of OpenCL 1.2 that camber uses. Its library is opened at run time, so a machine without one still runs the
// rest.
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <CL/cl_ext.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "runtime/driver_function.h"

namespace camber::opencl {

// What one of the clGet...Info functions can be asked, with the type of its answer.
template <class Answer>
struct Question {
  uint32_t code;
};

inline constexpr Question<std::string> kPlatformVersion{CL_PLATFORM_VERSION};
inline constexpr Question<std::string> kPlatformName{CL_PLATFORM_NAME};

inline constexpr Question<cl_bitfield> kDeviceType{CL_DEVICE_TYPE};
inline constexpr Question<uint32_t> kDeviceComputeUnits{CL_DEVICE_MAX_COMPUTE_UNITS};
inline constexpr Question<size_t> kDeviceMaxWorkGroup{CL_DEVICE_MAX_WORK_GROUP_SIZE};
inline constexpr Question<std::vector<size_t>> kDeviceMaxWorkItems{CL_DEVICE_MAX_WORK_ITEM_SIZES};
inline constexpr Question<uint32_t> kDeviceAddressBits{CL_DEVICE_ADDRESS_BITS};
inline constexpr Question<uint32_t> kDeviceMaxReadImages{CL_DEVICE_MAX_READ_IMAGE_ARGS};
inline constexpr Question<uint32_t> kDeviceMaxWrittenImages{CL_DEVICE_MAX_WRITE_IMAGE_ARGS};
inline constexpr Question<uint64_t> kDeviceMaxAllocation{CL_DEVICE_MAX_MEM_ALLOC_SIZE};
inline constexpr Question<size_t> kDeviceMaxImageWidth{CL_DEVICE_IMAGE2D_MAX_WIDTH};
inline constexpr Question<size_t> kDeviceMaxImageHeight{CL_DEVICE_IMAGE2D_MAX_HEIGHT};
inline constexpr Question<cl_bool> kDeviceHasImages{CL_DEVICE_IMAGE_SUPPORT};
inline constexpr Question<size_t> kDeviceMaxParameterBytes{CL_DEVICE_MAX_PARAMETER_SIZE};
inline constexpr Question<cl_bitfield> kDeviceFloatAbilities{CL_DEVICE_SINGLE_FP_CONFIG};
inline constexpr Question<uint64_t> kDeviceGlobalMemory{CL_DEVICE_GLOBAL_MEM_SIZE};
inline constexpr Question<uint32_t> kDeviceLocalMemoryType{CL_DEVICE_LOCAL_MEM_TYPE};
inline constexpr Question<uint64_t> kDeviceLocalMemory{CL_DEVICE_LOCAL_MEM_SIZE};
inline constexpr Question<cl_bool> kDeviceIsLittleEndian{CL_DEVICE_ENDIAN_LITTLE};
inline constexpr Question<cl_bool> kDeviceHasCompiler{CL_DEVICE_COMPILER_AVAILABLE};
inline constexpr Question<std::string> kDeviceName{CL_DEVICE_NAME};
inline constexpr Question<std::string> kDeviceDriverVersion{CL_DRIVER_VERSION};
inline constexpr Question<std::string> kDeviceVersion{CL_DEVICE_VERSION};
inline constexpr Question<std::string> kDeviceExtensions{CL_DEVICE_EXTENSIONS};
inline constexpr Question<cl_platform_id> kDevicePlatform{CL_DEVICE_PLATFORM};
inline constexpr Question<cl_bool> kDeviceSharesHostMemory{CL_DEVICE_HOST_UNIFIED_MEMORY};

inline constexpr Question<cl_context> kQueueContext{CL_QUEUE_CONTEXT};
inline constexpr Question<cl_device_id> kQueueDevice{CL_QUEUE_DEVICE};
inline constexpr Question<cl_bitfield> kQueueProperties{CL_QUEUE_PROPERTIES};

inline constexpr Question<uint32_t> kMemoryType{CL_MEM_TYPE};
inline constexpr Question<cl_bitfield> kMemoryFlags{CL_MEM_FLAGS};
inline constexpr Question<size_t> kMemorySize{CL_MEM_SIZE};
inline constexpr Question<void*> kMemoryHostPointer{CL_MEM_HOST_PTR};
inline constexpr Question<cl_context> kMemoryContext{CL_MEM_CONTEXT};
inline constexpr Question<cl_mem> kMemoryParent{CL_MEM_ASSOCIATED_MEMOBJECT};
inline constexpr Question<size_t> kMemoryOffset{CL_MEM_OFFSET};

inline constexpr Question<std::vector<cl_device_id>> kProgramDevices{CL_PROGRAM_DEVICES};
inline constexpr Question<std::vector<size_t>> kProgramBinarySizes{CL_PROGRAM_BINARY_SIZES};
inline constexpr Question<std::string> kBuildLog{CL_PROGRAM_BUILD_LOG};

inline constexpr Question<size_t> kKernelMaxWorkGroup{CL_KERNEL_WORK_GROUP_SIZE};

inline constexpr Question<cl_int> kEventStatus{
    CL_EVENT_COMMAND_EXECUTION_STATUS};  // positive until it has ended, and then its result
inline constexpr Question<uint64_t> kEventStart{CL_PROFILING_COMMAND_START};  // in nanoseconds
inline constexpr Question<uint64_t> kEventEnd{CL_PROFILING_COMMAND_END};

// Throws ErrorKind::Device, with OpenCL's name for `result`.
[[noreturn]] void fail_call(const char* symbol, cl_int result);

void* find_symbol(void* library, const char* symbol);

// One function of the driver, of the type that Khronos' header gives it.
template <class Function>
class Entry;

template <class Returned, class... Parameters>
class Entry<Returned(Parameters...)> : public DriverFunction<Returned, Parameters...> {
 public:
  Entry(void* library, const char* symbol)
      : DriverFunction<Returned, Parameters...>(symbol, find_symbol(library, symbol)) {}

  // Throws unless it succeeds.
  void operator()(Parameters... arguments) const
    requires std::is_same_v<Returned, cl_int>
  {
    check(this->unchecked(arguments...));
  }

  // Likewise, for one that returns what it makes, and its result through a last parameter.
  template <class... Leading>
    requires std::is_pointer_v<Returned>
  Returned operator()(Leading... arguments) const {
    cl_int result = kNotCalled;
    Returned made = this->unchecked(arguments..., &result);
    check(result);
    return made;
  }

 private:
  void check(cl_int result) const {
    if (result != CL_SUCCESS) fail_call(this->symbol(), result);
  }
};

// One that answers questions about its subjects.
template <class... Subjects>
class Info : public Entry<cl_int(Subjects..., cl_uint, size_t, void*, size_t*)> {
 public:
  using Function = cl_int(Subjects..., cl_uint, size_t, void*, size_t*);

  explicit Info(const Entry<Function>& entry) : Entry<Function>(entry) {}

  template <class Answer>
  Answer ask(Subjects... subjects, Question<Answer> question) const {
    Answer answer = {};
    if constexpr (std::is_scalar_v<Answer>) {
      // NOLINTNEXTLINE(bugprone-sizeof-expression): an answer may be a handle
      (*this)(subjects..., question.code, sizeof answer, static_cast<void*>(&answer), nullptr);
    } else {
      size_t size = 0;
      (*this)(subjects..., question.code, 0, nullptr, &size);
      answer.resize(size / sizeof(typename Answer::value_type));  // NOLINT(bugprone-sizeof-expression)
      if (size > 0) (*this)(subjects..., question.code, size, static_cast<void*>(answer.data()), nullptr);
      if constexpr (std::is_same_v<Answer, std::string>) answer.resize(std::min(answer.find('\0'), size));
    }
    return answer;
  }
};

struct Driver {
  void* library;

#define CAMBER_ENTRY(name, function) \
  Entry<decltype(function)> name { library, #function }
#define CAMBER_INFO(name, function, ...) \
  Info<__VA_ARGS__> name { Entry<decltype(function)>(library, #function) }
  CAMBER_ENTRY(platforms, clGetPlatformIDs);
  CAMBER_INFO(platform_info, clGetPlatformInfo, cl_platform_id);
  CAMBER_ENTRY(devices, clGetDeviceIDs);
  CAMBER_INFO(device_info, clGetDeviceInfo, cl_device_id);

  CAMBER_ENTRY(create_context, clCreateContext);
  CAMBER_ENTRY(retain_context, clRetainContext);
  CAMBER_ENTRY(release_context, clReleaseContext);

  CAMBER_ENTRY(create_queue, clCreateCommandQueue);
  CAMBER_INFO(queue_info, clGetCommandQueueInfo, cl_command_queue);
  CAMBER_ENTRY(retain_queue, clRetainCommandQueue);
  CAMBER_ENTRY(release_queue, clReleaseCommandQueue);
  CAMBER_ENTRY(flush, clFlush);
  CAMBER_ENTRY(finish, clFinish);

  CAMBER_ENTRY(create_buffer, clCreateBuffer);
  CAMBER_ENTRY(create_image, clCreateImage);
  CAMBER_INFO(memory_info, clGetMemObjectInfo, cl_mem);
  CAMBER_ENTRY(release_memory, clReleaseMemObject);

  CAMBER_ENTRY(program_from_source, clCreateProgramWithSource);
  CAMBER_ENTRY(program_from_binary, clCreateProgramWithBinary);
  CAMBER_ENTRY(build, clBuildProgram);
  CAMBER_INFO(program_info, clGetProgramInfo, cl_program);
  CAMBER_INFO(build_info, clGetProgramBuildInfo, cl_program, cl_device_id);
  CAMBER_ENTRY(release_program, clReleaseProgram);

  CAMBER_ENTRY(create_kernel, clCreateKernel);
  CAMBER_INFO(kernel_info, clGetKernelWorkGroupInfo, cl_kernel, cl_device_id);
  CAMBER_ENTRY(set_argument, clSetKernelArg);
  CAMBER_ENTRY(release_kernel, clReleaseKernel);

  CAMBER_ENTRY(launch, clEnqueueNDRangeKernel);
  CAMBER_ENTRY(upload, clEnqueueWriteBuffer);
  CAMBER_ENTRY(download, clEnqueueReadBuffer);
  CAMBER_ENTRY(upload_image, clEnqueueWriteImage);
  CAMBER_ENTRY(copy, clEnqueueCopyBuffer);
  CAMBER_ENTRY(fill, clEnqueueFillBuffer);
  CAMBER_ENTRY(mark, clEnqueueMarkerWithWaitList);
  CAMBER_ENTRY(map, clEnqueueMapBuffer);
  CAMBER_ENTRY(unmap, clEnqueueUnmapMemObject);

  CAMBER_INFO(event_info, clGetEventInfo, cl_event);
  CAMBER_INFO(event_times, clGetEventProfilingInfo, cl_event);
  CAMBER_ENTRY(release_event, clReleaseEvent);
#undef CAMBER_ENTRY
#undef CAMBER_INFO
};

// Opens the library at the first call that succeeds, and never closes it. Its absence is ErrorKind::Device.
const Driver& driver();

// One reference to an object of the driver's. Queued commands hold their own.
template <class Handle, Entry<cl_int(Handle)> Driver::* kRelease>
class Owned {
 public:
  Owned() = default;
  explicit Owned(Handle handle) : handle_(handle) {}
  Owned(Owned&& other) noexcept : handle_(std::exchange(other.handle_, nullptr)) {}
  Owned& operator=(Owned&& other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~Owned() {
    if (handle_ != nullptr) (driver().*kRelease).unchecked(handle_);
  }

  Handle get() const { return handle_; }

 private:
  Handle handle_ = nullptr;
};

using Context = Owned<cl_context, &Driver::release_context>;
using Event = Owned<cl_event, &Driver::release_event>;
using Memory = Owned<cl_mem, &Driver::release_memory>;
using Program = Owned<cl_program, &Driver::release_program>;

// The `data` of a buffer with Location::Device.
inline cl_mem memory_named(const void* data) { return static_cast<cl_mem>(const_cast<void*>(data)); }

}  // namespace camber::opencl
