// Building OpenCL C, and launching its kernels.
#pragma once

#include <functional>
#include <span>

#include "runtime/opencl/command_queue.h"

namespace camber::opencl {

// From the cache if the driver takes what is there, and otherwise from `source`. `note` is told if it cannot be kept.
Program build_program(const CommandQueue& queue, std::string_view source,
                      const std::function<void(const std::string&)>& note = {});

// A kernel with its arguments and its grid, which last from one launch to the next.
class Call {
 public:
  Call(const Hardware& hardware, const Program& program, const char* symbol);

  size_t most_threads() const { return most_threads_; }  // in a work-group

  void set(uint32_t index, std::span<const std::byte> value) const;
  void set(uint32_t index, cl_mem memory) const { set(index, std::as_bytes(std::span(&memory, 1))); }

  // If `threads` are too many for a work-group, it takes their largest divisor that is not.
  void set_grid(size_t blocks, size_t threads);
  void cover(size_t threads) { set_grid(divide_up(threads, kBuiltInBlock), kBuiltInBlock); }

  void launch(CommandQueue& queue, cl_event* event = nullptr) const {
    queue.submit(driver().launch, event, kernel_.get(), 1U, nullptr, &global_size_, &local_size_);
  }

 private:
  Owned<cl_kernel, &Driver::release_kernel> kernel_;
  size_t most_threads_;
  size_t global_size_ = 0;
  size_t local_size_ = 0;
};

}  // namespace camber::opencl
