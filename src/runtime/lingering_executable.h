// Keeping what an accelerator may still be using, when a session goes after a step that was given up.
#pragma once

#include "runtime/device.h"

namespace camber {

// `loaded` must refer to nothing outside itself.
class LingeringExecutable final : public Executable {
 public:
  explicit LingeringExecutable(std::shared_ptr<Executable> loaded)
      : queue_(loaded->queue()), loaded_(std::move(loaded)) {}
  LingeringExecutable(const LingeringExecutable&) = delete;
  LingeringExecutable& operator=(const LingeringExecutable&) = delete;
  ~LingeringExecutable() override { release_when_idle(queue_, std::move(loaded_)); }

  StepStatus run(const StepRequest& request) override { return loaded_->run(request); }
  void zero_states() override { loaded_->zero_states(); }
  std::optional<double> time_launches(unsigned parity) override { return loaded_->time_launches(parity); }
  std::shared_ptr<Queue> queue() const override { return queue_; }

 private:
  std::shared_ptr<Queue> queue_;
  std::shared_ptr<Executable> loaded_;
};

}  // namespace camber
