// Launches that a plug-in's driver runs as one submission.
#pragma once

#include "runtime/plug_in/driver_queue.h"
#include "runtime/staging.h"

namespace camber::plug_in {

struct Call {
  struct Argument {
    const void* address = nullptr;
    bool is_written = false;
    std::optional<size_t> place;  // of an input or an output, which a step may have elsewhere
  };

  void* kernel = nullptr;
  size_t blocks = 0;
  size_t threads = 0;
  std::vector<Argument> arguments;
};

class Recording {
 public:
  Recording(DriverQueue& queue, std::span<const Call> calls);

  // Not while it may be running. Only the launches whose memory has changed cost anything.
  void bind(Places places);
  void submit() const;

 private:
  struct Port {
    size_t launch;
    size_t argument;
    size_t place;
    DriverQueue::Identity bound;
  };

  DriverQueue* queue_;
  std::vector<std::vector<camber_argument>> arguments_;
  std::vector<camber_launch> launches_;
  std::vector<Port> ports_;
  std::vector<bool> is_stale_;  // by launch
  Handle handle_;               // null if there is no launch
};

}  // namespace camber::plug_in
