// Long work for Python. It runs on a thread of its own, while the caller's thread waits without the GIL, handles
// signals, and makes every call into Python.
#pragma once

#include "base/observer.h"
#include "native/bindings.h"

namespace camber::python {

// `watcher` has the methods note(text), progress(stage, done, total) and poll(). What any of them raises, or a signal's
// handler, cancels the work, and is raised once the work has ended and cleared up. `work` must not touch Python.
void run_job(nb::handle watcher, const std::function<void(const Observer&)>& work);

}  // namespace camber::python
