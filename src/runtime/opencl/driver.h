// The part of OpenCL 1.2 that camber uses, declared here so that building needs neither its headers nor its library.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "runtime/driver_function.h"

namespace camber::opencl {

using Result = int32_t;
inline constexpr Result kSuccess = 0;
inline constexpr Result kDeviceNotFound = -1;
inline constexpr Result kBuildFailure = -11;
inline constexpr Result kPlatformNotFound = -1001;

using ContextHandle = struct OpaqueContext*;
using DeviceHandle = struct OpaqueDevice*;
using EventHandle = struct OpaqueEvent*;
using KernelHandle = struct OpaqueKernel*;
using MemoryHandle = struct OpaqueMemory*;
using PlatformHandle = struct OpaquePlatform*;
using ProgramHandle = struct OpaqueProgram*;
using QueueHandle = struct OpaqueQueue*;

using Bits = uint64_t;
using Boolean = uint32_t;

// What one of the clGet...Info functions can be asked, with the type of its answer.
template <class Answer>
struct Question {
  uint32_t code;
};

inline constexpr Question<std::string> kPlatformVersion{0x0901};
inline constexpr Question<std::string> kPlatformName{0x0902};

inline constexpr Question<Bits> kDeviceType{0x1000};
inline constexpr Question<uint32_t> kDeviceComputeUnits{0x1002};
inline constexpr Question<size_t> kDeviceMaxWorkGroup{0x1004};
inline constexpr Question<std::vector<size_t>> kDeviceMaxWorkItems{0x1005};
inline constexpr Question<uint32_t> kDeviceAddressBits{0x100D};
inline constexpr Question<uint32_t> kDeviceMaxReadImages{0x100E};
inline constexpr Question<uint32_t> kDeviceMaxWrittenImages{0x100F};
inline constexpr Question<uint64_t> kDeviceMaxAllocation{0x1010};
inline constexpr Question<size_t> kDeviceMaxImageWidth{0x1011};
inline constexpr Question<size_t> kDeviceMaxImageHeight{0x1012};
inline constexpr Question<Boolean> kDeviceHasImages{0x1016};
inline constexpr Question<size_t> kDeviceMaxParameterBytes{0x1017};
inline constexpr Question<Bits> kDeviceFloatAbilities{0x101B};
inline constexpr Question<uint64_t> kDeviceGlobalMemory{0x101F};
inline constexpr Question<uint32_t> kDeviceLocalMemoryType{0x1022};
inline constexpr Question<uint64_t> kDeviceLocalMemory{0x1023};
inline constexpr Question<Boolean> kDeviceIsLittleEndian{0x1026};
inline constexpr Question<Boolean> kDeviceHasCompiler{0x1028};
inline constexpr Question<std::string> kDeviceName{0x102B};
inline constexpr Question<std::string> kDeviceDriverVersion{0x102D};
inline constexpr Question<std::string> kDeviceVersion{0x102F};
inline constexpr Question<std::string> kDeviceExtensions{0x1030};
inline constexpr Question<PlatformHandle> kDevicePlatform{0x1031};
inline constexpr Question<Boolean> kDeviceSharesHostMemory{0x1035};
inline constexpr Bits kGpu = 1 << 2;
inline constexpr Bits kAnyDevice = 0xFFFFFFFF;
inline constexpr Bits kCorrectlyRoundedDivision = 1 << 7;
inline constexpr uint32_t kDedicatedLocalMemory = 1;

inline constexpr intptr_t kContextPlatform = 0x1084;
inline constexpr std::array<intptr_t, 2> kHighPerformanceQcom = {0x40C2, 0x40C3};  // a property, and its value
inline constexpr std::array<intptr_t, 2> kHighPriorityQcom = {0x40C9, 0x40CA};

inline constexpr Question<ContextHandle> kQueueContext{0x1090};
inline constexpr Question<DeviceHandle> kQueueDevice{0x1091};
inline constexpr Question<Bits> kQueueProperties{0x1093};
inline constexpr Bits kOutOfOrder = 1 << 0;
inline constexpr Bits kProfiling = 1 << 1;

inline constexpr Question<uint32_t> kMemoryType{0x1100};
inline constexpr Question<Bits> kMemoryFlags{0x1101};
inline constexpr Question<size_t> kMemorySize{0x1102};
inline constexpr Question<void*> kMemoryHostPointer{0x1103};
inline constexpr Question<ContextHandle> kMemoryContext{0x1106};
inline constexpr Question<MemoryHandle> kMemoryParent{0x1107};
inline constexpr Question<size_t> kMemoryOffset{0x1108};
inline constexpr uint32_t kBufferType = 0x10F0;
inline constexpr uint32_t kImage2dType = 0x10F1;
inline constexpr Bits kReadWrite = 1 << 0;
inline constexpr Bits kWriteOnly = 1 << 1;
inline constexpr Bits kReadOnly = 1 << 2;
inline constexpr Bits kUseHostPointer = 1 << 3;
inline constexpr Bits kAllocateHostPointer = 1 << 4;
inline constexpr Bits kMapToRead = 1 << 0;
inline constexpr Bits kMapToWrite = 1 << 1;

inline constexpr Question<std::vector<DeviceHandle>> kProgramDevices{0x1163};
inline constexpr Question<std::vector<size_t>> kProgramBinarySizes{0x1165};
inline constexpr uint32_t kProgramBinaries = 0x1166;
inline constexpr Question<std::string> kBuildLog{0x1183};

inline constexpr Question<size_t> kKernelMaxWorkGroup{0x11B0};

inline constexpr Question<Result> kEventStatus{0x11D3};   // positive until it has ended, and then its result
inline constexpr Question<uint64_t> kEventStart{0x1282};  // in nanoseconds
inline constexpr Question<uint64_t> kEventEnd{0x1283};

// cl_image_format
struct ImageFormat {
  uint32_t channels = 0x10B5;  // RGBA
  uint32_t type = 0;
};
inline constexpr uint32_t kHalfChannels = 0x10DD;
inline constexpr uint32_t kFloatChannels = 0x10DE;

// cl_image_desc
struct ImageDescription {
  uint32_t type = kImage2dType;
  size_t width = 0;
  size_t height = 0;
  size_t depth = 0;
  size_t array_size = 0;
  size_t row_pitch = 0;
  size_t slice_pitch = 0;
  uint32_t mip_levels = 0;
  uint32_t samples = 0;
  MemoryHandle buffer = nullptr;
};

// Throws ErrorKind::Device, with OpenCL's name for `result`.
[[noreturn]] void fail_call(const char* symbol, Result result);

void* find_symbol(void* library, const char* symbol);

// One function of the driver. Calling it throws unless it succeeds.
template <class... Arguments>
class Entry : public DriverFunction<Result, Arguments...> {
 public:
  Entry(void* library, const char* symbol)
      : DriverFunction<Result, Arguments...>(symbol, find_symbol(library, symbol)) {}

  void operator()(Arguments... arguments) const {
    if (const Result result = this->unchecked(arguments...); result != kSuccess) fail_call(this->symbol(), result);
  }
};

// One that returns what it makes, and its result through a last parameter.
template <class Made, class... Arguments>
class Maker : public DriverFunction<Made, Arguments..., Result*> {
 public:
  Maker(void* library, const char* symbol)
      : DriverFunction<Made, Arguments..., Result*>(symbol, find_symbol(library, symbol)) {}

  Made operator()(Arguments... arguments) const {
    Result result = kNotCalled;
    Made made = this->unchecked(arguments..., &result);
    if (result != kSuccess) fail_call(this->symbol(), result);
    return made;
  }
};

// One that answers questions about its subjects.
template <class... Subjects>
class Info : public Entry<Subjects..., uint32_t, size_t, void*, size_t*> {
 public:
  using Entry<Subjects..., uint32_t, size_t, void*, size_t*>::Entry;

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

// One that queues a command. Its last parameters are the events to wait for, and a place for the command's own.
template <class... Arguments>
using Command = Entry<QueueHandle, Arguments..., uint32_t, const EventHandle*, EventHandle*>;

struct Driver {
  void* library;

  Entry<uint32_t, PlatformHandle*, uint32_t*> platforms{library, "clGetPlatformIDs"};
  Info<PlatformHandle> platform_info{library, "clGetPlatformInfo"};
  Entry<PlatformHandle, Bits, uint32_t, DeviceHandle*, uint32_t*> devices{library, "clGetDeviceIDs"};
  Info<DeviceHandle> device_info{library, "clGetDeviceInfo"};

  Maker<ContextHandle, const intptr_t*, uint32_t, const DeviceHandle*, void*, void*> create_context{library,
                                                                                                    "clCreateContext"};
  Entry<ContextHandle> retain_context{library, "clRetainContext"};
  Entry<ContextHandle> release_context{library, "clReleaseContext"};

  Maker<QueueHandle, ContextHandle, DeviceHandle, Bits> create_queue{library, "clCreateCommandQueue"};
  Info<QueueHandle> queue_info{library, "clGetCommandQueueInfo"};
  Entry<QueueHandle> retain_queue{library, "clRetainCommandQueue"};
  Entry<QueueHandle> release_queue{library, "clReleaseCommandQueue"};
  Entry<QueueHandle> flush{library, "clFlush"};
  Entry<QueueHandle> finish{library, "clFinish"};

  Maker<MemoryHandle, ContextHandle, Bits, size_t, void*> create_buffer{library, "clCreateBuffer"};
  Maker<MemoryHandle, ContextHandle, Bits, const ImageFormat*, const ImageDescription*, void*> create_image{
      library, "clCreateImage"};
  Info<MemoryHandle> memory_info{library, "clGetMemObjectInfo"};
  Entry<MemoryHandle> release_memory{library, "clReleaseMemObject"};

  Maker<ProgramHandle, ContextHandle, uint32_t, const char**, const size_t*> program_from_source{
      library, "clCreateProgramWithSource"};
  Maker<ProgramHandle, ContextHandle, uint32_t, const DeviceHandle*, const size_t*, const std::byte**, Result*>
      program_from_binary{library, "clCreateProgramWithBinary"};
  Entry<ProgramHandle, uint32_t, const DeviceHandle*, const char*, void*, void*> build{library, "clBuildProgram"};
  Info<ProgramHandle> program_info{library, "clGetProgramInfo"};
  Info<ProgramHandle, DeviceHandle> build_info{library, "clGetProgramBuildInfo"};
  Entry<ProgramHandle> release_program{library, "clReleaseProgram"};

  Maker<KernelHandle, ProgramHandle, const char*> create_kernel{library, "clCreateKernel"};
  Info<KernelHandle, DeviceHandle> kernel_info{library, "clGetKernelWorkGroupInfo"};
  Entry<KernelHandle, uint32_t, size_t, const void*> set_argument{library, "clSetKernelArg"};
  Entry<KernelHandle> release_kernel{library, "clReleaseKernel"};

  Command<KernelHandle, uint32_t, const size_t*, const size_t*, const size_t*> launch{library,
                                                                                      "clEnqueueNDRangeKernel"};
  Command<MemoryHandle, Boolean, size_t, size_t, const void*> upload{library, "clEnqueueWriteBuffer"};
  Command<MemoryHandle, Boolean, size_t, size_t, void*> download{library, "clEnqueueReadBuffer"};
  Command<MemoryHandle, Boolean, const size_t*, const size_t*, size_t, size_t, const void*> upload_image{
      library, "clEnqueueWriteImage"};
  Command<MemoryHandle, MemoryHandle, size_t, size_t, size_t> copy{library, "clEnqueueCopyBuffer"};
  Command<MemoryHandle, const void*, size_t, size_t, size_t> fill{library, "clEnqueueFillBuffer"};
  Command<> mark{library, "clEnqueueMarkerWithWaitList"};
  Maker<void*, QueueHandle, MemoryHandle, Boolean, Bits, size_t, size_t, uint32_t, const EventHandle*, EventHandle*>
      map{library, "clEnqueueMapBuffer"};
  Command<MemoryHandle, void*> unmap{library, "clEnqueueUnmapMemObject"};

  Info<EventHandle> event_info{library, "clGetEventInfo"};
  Info<EventHandle> event_times{library, "clGetEventProfilingInfo"};
  Entry<EventHandle> release_event{library, "clReleaseEvent"};
};

// Opens libOpenCL.so.1 at the first call that succeeds, and never closes it. Its absence is ErrorKind::Device.
const Driver& driver();

// One reference to an object of the driver's. Queued commands hold their own.
template <class Handle, Entry<Handle> Driver::* kRelease>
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

using Context = Owned<ContextHandle, &Driver::release_context>;
using Event = Owned<EventHandle, &Driver::release_event>;
using Memory = Owned<MemoryHandle, &Driver::release_memory>;
using Program = Owned<ProgramHandle, &Driver::release_program>;

// The `data` of a buffer with Location::Device.
inline MemoryHandle memory_named(const void* data) { return static_cast<MemoryHandle>(const_cast<void*>(data)); }

}  // namespace camber::opencl
