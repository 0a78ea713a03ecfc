// A CUDA stream of camber's own, which never waits for the default one.
#pragma once

#include "runtime/cuda/context.h"
#include "runtime/queue.h"

namespace camber::cuda {

std::string name_of(const Gpu& gpu);  // "cuda:0"

class Stream final : public Queue {
 public:
  explicit Stream(const Gpu& gpu);

  const Context& context() const { return context_; }
  StreamHandle get() const { return stream_.get(); }

  DeviceMemory allocate(size_t size) const;
  DeviceMemory allocate_zeroed(size_t size) const;  // for work that is queued later
  PinnedMemory allocate_pinned(size_t size) const;

  // An optional kernel gives a null module if this build lacks it, or the driver compiles no PTX.
  Module load_built_in(const BuiltInKernel& kernel, Need need) const;

  const std::string& device() const override { return name_; }
  void* handle() const override { return get(); }
  void check_memory(const void* data, size_t size, std::string_view role, std::string_view name) const override;
  size_t piece_bytes() const override { return 256 << 10; }
  bool has_addresses() const override { return true; }
  bool can_use_in_place(const void* data, bool is_written) const override;
  void copy(void* destination, const void* source, size_t size) override;
  void zero(void* memory, size_t offset, size_t size) override;
  std::unique_ptr<Mirror> make_mirror(size_t size) override;
  std::unique_ptr<Mirror> make_sparse_mirror(size_t size) override;
  std::unique_ptr<QueuedKernel> load(const BuiltInKernel& kernel) override;
  bool finish(const Deadline& deadline) override;
  bool is_busy() const noexcept override;

 private:
  std::string name_;
  Context context_;
  Owned<StreamHandle, &Driver::destroy_stream> stream_;
};

FunctionHandle function_in(const Context& context, const Module& module, const char* symbol);

}  // namespace camber::cuda
