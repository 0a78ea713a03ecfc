// A forked child has none of its parent's threads, and so cannot use a driver or a team that the parent started.
#pragma once

namespace camber {

// Remembers which process made it. Asking costs no system call.
class ProcessMark {
 public:
  ProcessMark();

  bool is_inherited() const noexcept;

 private:
  unsigned forks_;
};

[[noreturn]] void fail_as_forked();

}  // namespace camber
