// An in-order OpenCL queue, camber's own or the caller's, and memory in its context.
#pragma once

#include <vector>

#include "artifact/plan.h"
#include "runtime/opencl/hardware.h"
#include "runtime/queue.h"

namespace camber::opencl {

class CommandQueue final : public Queue {
 public:
  // With a null `given`, it is a new queue in the context that camber shares among all its uses of that device.
  CommandQueue(Hardware hardware, cl_command_queue given);

  // A new one in the same context, whose events carry times. Keeping those slows some drivers' launches.
  std::unique_ptr<CommandQueue> profiling_twin() const;

  const Hardware& hardware() const { return hardware_; }
  cl_context context() const { return context_->get(); }
  cl_command_queue get() const { return queue_.get(); }

  Memory allocate(size_t size, cl_bitfield flags = CL_MEM_READ_WRITE) const;
  Memory allocate(const Image& image, cl_bitfield flags) const;

  // As finish(), but in the middle of a step: kernels can still read what has been borrowed.
  [[nodiscard]] bool wait(const Deadline& deadline);

  // `event`, if not null, receives the command's.
  template <class Function, class... Arguments>
  void submit(const Function& command, cl_event* event, Arguments... arguments) {
    note_submission(command.symbol(), command.unchecked(get(), arguments..., 0, nullptr, event));
  }

  const std::string& device() const override { return hardware_.name; }
  void* handle() const override { return get(); }
  void check_memory(const void* data, size_t size, std::string_view role, std::string_view name) const override;
  bool has_addresses() const override { return false; }
  Position position_of(const void* data) const override;
  bool can_use_in_place(const void* data, bool is_written) const override;
  const void* borrow(const void* data, size_t size) override;
  void copy(void* destination, const void* source, size_t size) override;
  void zero(void* memory, size_t offset, size_t size) override;
  std::unique_ptr<Mirror> make_mirror(size_t size) override;
  std::unique_ptr<Mirror> make_sparse_mirror(size_t size) override;
  std::unique_ptr<QueuedKernel> load(const BuiltInKernel& kernel) override;
  bool finish(const Deadline& deadline) override;
  bool is_busy() const noexcept override;

 private:
  using OwnedQueue = Owned<cl_command_queue, &Driver::release_queue>;

  void note_submission(const char* symbol, cl_int result);
  bool has_passed_marker() const;

  Hardware hardware_;
  std::shared_ptr<const Context> context_;
  OwnedQueue queue_;
  std::vector<Memory> borrowed_;
  Event marker_;           // that finish() has not yet seen to end
  unsigned unmarked_ = 0;  // the commands since the last marker
};

}  // namespace camber::opencl
