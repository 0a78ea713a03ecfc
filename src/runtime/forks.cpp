#include "runtime/forks.h"

#include <pthread.h>

#include "base/error.h"

namespace camber {
namespace {

unsigned forks_so_far = 0;  // changes only in a new child, which has one thread

}  // namespace

ProcessMark::ProcessMark() : forks_(forks_so_far) {
  [[maybe_unused]] static const int kRegistered = pthread_atfork(nullptr, nullptr, [] { ++forks_so_far; });
}

bool ProcessMark::is_inherited() const noexcept { return forks_ != forks_so_far; }

void fail_as_forked() {
  fail(ErrorKind::Device,
       "this process was forked after its parent had opened the GPU's driver, which does not survive a fork; fork "
       "first, or start the process afresh, as multiprocessing's 'spawn' does");
}

}  // namespace camber
