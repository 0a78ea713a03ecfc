// Running warps on a chosen device, and bringing the views to the one that reads them. Every device gives the same
// bytes.
#pragma once

#include <exception>
#include <memory>
#include <string>
#include <vector>

#include "camera/warp_job.h"
#include "runtime/queue.h"

namespace camber {

class Warper {
 public:
  // `device` is a device's name, or "auto" to warp each frame where it lies: on the CPU, or on `reader`. That is the
  // queue whose later work reads the views, or null if the host does.
  Warper(const std::string& device, const std::shared_ptr<Queue>& reader);

  // Warps on `worker`, for the host to read.
  explicit Warper(std::shared_ptr<Queue> worker);

  // Where frames in a device's memory are read, or null if there can be none.
  const Queue* queue() const;

  // Makes room for the views of some warps, and for each one's frame.
  void reserve(size_t view_bytes, std::span<const FrameLayout> layouts);

  // Gives the jobs' views one after another, in memory that the next call reuses. In the memory of `reader`, they are
  // only queued. Allocates nothing.
  InputBuffer run(std::span<const WarpJob> jobs, const Deadline& deadline);

  // Makes room, and waits.
  void run_into(const WarpJob& job, OutputBuffer view);

  // Waits until no frame is being read, or for the deadline.
  void settle(const Deadline& deadline);

 private:
  struct Accelerator;
  struct ReleaseWhenIdle {
    void operator()(Accelerator* accelerator) const;
  };

  void load_kernel();
  InputBuffer run_with_accelerator(std::span<const WarpJob> jobs, size_t total, const Deadline& deadline);
  bool is_for_accelerator(const WarpJob& job) const;
  void check(const WarpJob& job, size_t view_size) const;
  const void* frame_on_accelerator(const WarpJob& job, size_t slot, const Deadline& deadline);
  void launch(const WarpJob& job, const void* frame, void* views, size_t offset);

  std::unique_ptr<Accelerator, ReleaseWhenIdle> accelerator_;  // null if it has no part to play
  bool takes_host_frames_ = false;                             // these two are said of the accelerator
  bool reads_views_ = false;
  std::exception_ptr why_no_kernel_;
  std::vector<uint8_t> views_;  // when there is no accelerator
};

// One warp on the named device. A device's memory and kernel are kept for later calls, and threads take turns at them.
// `opencl_queue` is as in LoadOptions.
void warp_on(const std::string& device, const WarpJob& job, OutputBuffer view, void* opencl_queue = nullptr);

// Where warp_on reads frames in that device's memory, or null for the CPU.
const Queue* queue_of_warps_on(const std::string& device);

}  // namespace camber
