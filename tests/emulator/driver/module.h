// Loaded code, and launches of its kernels.
#pragma once

#include "driver/context.h"
#include "driver/threads.h"

namespace camber::emulator {

struct Function;

struct Module : Resource {
  std::shared_ptr<void> library;
  const Kernel* kernels = nullptr;
  int architecture = 0;
  bool awaits = true;                // every block of every kernel calls await_earlier_kernels
  std::vector<Function*> functions;  // their handles end with the module's
};

struct Function : Resource {
  std::shared_ptr<Module> module;
  const Kernel* kernel = nullptr;
  unsigned most_shared_bytes = 48 << 10;
};

// CUDA_KERNEL_NODE_PARAMS_v1
struct LaunchRequest {
  Function* function;
  Geometry geometry;
  void** arguments;
  void** extra;
};
static_assert(sizeof(LaunchRequest) == 56);

// A checked request, with its own copy of the arguments.
class Launch {
 public:
  explicit Launch(const LaunchRequest& request);

  const Function& function() const { return *function_; }

  // Needs DeviceAccess.
  void run() const;

 private:
  std::shared_ptr<Function> function_;
  Geometry geometry_;
  std::vector<std::vector<char>> arguments_;
};

}  // namespace camber::emulator
