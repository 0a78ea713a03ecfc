// A variant that is loaded through a plug-in's driver.
#pragma once

#include "runtime/device.h"
#include "runtime/plug_in/driver_queue.h"

namespace camber::plug_in {

// Throws UnfitVariant if the driver refuses one of its kernels or launches.
std::unique_ptr<Executable> load_executable(const Driver& driver, const Artifact& artifact, const Variant& variant,
                                            const LoadOptions& options);

}  // namespace camber::plug_in
