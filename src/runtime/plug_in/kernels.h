// Loading kernels through a plug-in's driver, which takes them one at a time.
#pragma once

#include "runtime/plug_in/driver.h"
#include "runtime/queue.h"

namespace camber::plug_in {

using Note = std::function<void(const std::string&)>;

// `module` is code in the driver's format. `note` is told if what is compiled cannot be kept.
Handle load_kernel(const Driver& driver, std::string_view module, const std::string& symbol, const Note& note);

// It takes its source, its destination, and memory that holds its parameters.
Handle load_kernel(const Driver& driver, const BuiltInKernel& kernel);

}  // namespace camber::plug_in
