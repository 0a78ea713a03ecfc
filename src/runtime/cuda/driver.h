// The part of NVIDIA's driver API that camber uses, declared here so that building needs no toolkit. Each symbol is
// named with its version suffix, which fixes its signature for good. All but the optional one date from CUDA 11.4.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>

#include "runtime/driver_function.h"

namespace camber::cuda {

using Result = int;
inline constexpr Result kSuccess = 0;
inline constexpr Result kNoDevice = 100;
inline constexpr Result kNoBinaryForGpu = 209;
inline constexpr Result kPtxCompilerNotFound = 221;
inline constexpr Result kPtxCompilerDisabled = 223;
inline constexpr Result kNotReady = 600;

using Address = unsigned long long;  // of device memory, or of pinned host memory, which kernels reach where it is
using ContextHandle = struct OpaqueContext*;
using EventHandle = struct OpaqueEvent*;
using FunctionHandle = struct OpaqueFunction*;
using GraphHandle = struct OpaqueGraph*;
using GraphExecHandle = struct OpaqueGraphExec*;
using ModuleHandle = struct OpaqueModule*;
using NodeHandle = struct OpaqueNode*;
using StreamHandle = struct OpaqueStream*;

inline constexpr int kAttributeMultiprocessors = 16;
inline constexpr int kAttributeCapabilityMajor = 75;
inline constexpr int kAttributeCapabilityMinor = 76;
inline constexpr int kAttributeSharedBytesOfCore = 81;

// A kernel that has more shared memory than this must ask for it.
inline constexpr unsigned kPlainSharedBytes = 48 << 10;
inline constexpr int kFunctionSharedBytes = 8;

inline constexpr int kPointerMemoryType = 2;     // gives an unsigned
inline constexpr int kPointerDeviceOrdinal = 9;  // an int
inline constexpr int kPointerRangeStart = 11;    // an Address
inline constexpr int kPointerRangeSize = 12;     // a size_t
inline constexpr unsigned kMemoryTypeDevice = 2;

inline constexpr unsigned kStreamNonBlocking = 1;
inline constexpr unsigned kHostMemoryMapped = 2;

// CUDA_KERNEL_NODE_PARAMS_v1
struct KernelNode {
  FunctionHandle function = nullptr;
  std::array<unsigned, 3> grid = {1, 1, 1};
  std::array<unsigned, 3> block = {1, 1, 1};
  unsigned shared_bytes = 0;
  void** parameters = nullptr;
  void** extra = nullptr;
};
static_assert(sizeof(KernelNode) == 56);

// CUgraphEdgeData
struct EdgeData {
  uint8_t from_port = 0;
  uint8_t to_port = 0;
  uint8_t type = 0;
  std::array<uint8_t, 5> reserved = {};
};
inline constexpr EdgeData kProgrammaticEdge = {.from_port = 1, .type = 1};

// Throws ErrorKind::Device, with the driver's own name and words for `result`.
[[noreturn]] void fail_call(const char* symbol, Result result);

enum class Need : uint8_t { Required, Optional };
void* find_symbol(void* library, const char* symbol, Need need);

// One function of the driver. Calling it throws unless it succeeds.
template <class... Arguments>
class Entry : public DriverFunction<Result, Arguments...> {
 public:
  Entry(void* library, const char* symbol, Need need = Need::Required)
      : DriverFunction<Result, Arguments...>(symbol, find_symbol(library, symbol, need)) {}

  void operator()(Arguments... arguments) const { check(this->unchecked(arguments...)); }

  void check(Result result) const {
    if (result != kSuccess) fail_call(this->symbol(), result);
  }
};

struct Driver {
  void* library;

  Entry<Result, const char**> error_name{library, "cuGetErrorName"};
  Entry<Result, const char**> error_string{library, "cuGetErrorString"};
  Entry<int*> version{library, "cuDriverGetVersion"};
  Entry<unsigned> init{library, "cuInit"};

  Entry<int*> device_count{library, "cuDeviceGetCount"};
  Entry<int*, int> device_at{library, "cuDeviceGet"};
  Entry<char*, int, int> device_name{library, "cuDeviceGetName"};
  Entry<int*, int, int> device_attribute{library, "cuDeviceGetAttribute"};
  Entry<size_t*, int> device_memory{library, "cuDeviceTotalMem_v2"};

  Entry<ContextHandle*, int> retain_context{library, "cuDevicePrimaryCtxRetain"};
  Entry<int> release_context{library, "cuDevicePrimaryCtxRelease_v2"};
  Entry<ContextHandle> push_context{library, "cuCtxPushCurrent_v2"};
  Entry<ContextHandle*> pop_context{library, "cuCtxPopCurrent_v2"};

  Entry<Address*, size_t> allocate{library, "cuMemAlloc_v2"};
  Entry<Address> free{library, "cuMemFree_v2"};
  Entry<void**, size_t, unsigned> allocate_pinned{library, "cuMemHostAlloc"};
  Entry<void*> free_pinned{library, "cuMemFreeHost"};
  Entry<unsigned, const int*, void**, Address> pointer_attributes{library, "cuPointerGetAttributes"};
  Entry<Address, const void*, size_t, StreamHandle> upload{library, "cuMemcpyHtoDAsync_v2"};
  Entry<void*, Address, size_t, StreamHandle> download{library, "cuMemcpyDtoHAsync_v2"};
  Entry<Address, Address, size_t, StreamHandle> copy{library, "cuMemcpyDtoDAsync_v2"};
  Entry<Address, unsigned char, size_t, StreamHandle> fill{library, "cuMemsetD8Async"};

  Entry<ModuleHandle*, const void*> load_module{library, "cuModuleLoadData"};
  Entry<ModuleHandle> unload_module{library, "cuModuleUnload"};
  Entry<FunctionHandle*, ModuleHandle, const char*> find_function{library, "cuModuleGetFunction"};
  Entry<FunctionHandle, int, unsigned> set_function_attribute{library, "cuFuncSetAttribute"};
  Entry<FunctionHandle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, StreamHandle, void**,
        void**>
      launch_kernel{library, "cuLaunchKernel"};

  Entry<StreamHandle*, unsigned> create_stream{library, "cuStreamCreate"};
  Entry<StreamHandle> destroy_stream{library, "cuStreamDestroy_v2"};
  Entry<StreamHandle> query_stream{library, "cuStreamQuery"};
  Entry<StreamHandle> wait_for_stream{library, "cuStreamSynchronize"};

  Entry<EventHandle*, unsigned> create_event{library, "cuEventCreate"};
  Entry<EventHandle> destroy_event{library, "cuEventDestroy_v2"};
  Entry<EventHandle, StreamHandle> record_event{library, "cuEventRecord"};
  Entry<float*, EventHandle, EventHandle> milliseconds_between{library, "cuEventElapsedTime"};

  Entry<GraphHandle*, unsigned> create_graph{library, "cuGraphCreate"};
  Entry<GraphHandle> destroy_graph{library, "cuGraphDestroy"};
  Entry<NodeHandle*, GraphHandle, const NodeHandle*, size_t, const KernelNode*> add_kernel_node{library,
                                                                                                "cuGraphAddKernelNode"};
  Entry<NodeHandle*, GraphHandle, const NodeHandle*, size_t, EventHandle> add_event_node{library,
                                                                                         "cuGraphAddEventRecordNode"};
  Entry<GraphHandle, const NodeHandle*, const NodeHandle*, const EdgeData*, size_t> add_edges{
      library, "cuGraphAddDependencies_v2", Need::Optional};  // CUDA 12.3
  Entry<GraphExecHandle*, GraphHandle, unsigned long long> instantiate_graph{library, "cuGraphInstantiateWithFlags"};
  Entry<GraphExecHandle> destroy_graph_exec{library, "cuGraphExecDestroy"};
  Entry<GraphExecHandle, NodeHandle, const KernelNode*> patch_kernel_node{library, "cuGraphExecKernelNodeSetParams"};
  Entry<GraphExecHandle, StreamHandle> upload_graph{library, "cuGraphUpload"};
  Entry<GraphExecHandle, StreamHandle> launch_graph{library, "cuGraphLaunch"};
};

// Opens libcuda.so.1 at the first call that succeeds, and never closes it. A driver that is absent or too old is
// ErrorKind::Device.
const Driver& driver();

// A CUDA release, which the driver numbers as 1000 * major + 10 * minor.
std::string version_text(int version);

}  // namespace camber::cuda
