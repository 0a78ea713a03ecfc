// Whether a variant stays within what a device has.
#pragma once

#include <optional>
#include <string>

#include "artifact/reader.h"
#include "runtime/opencl/hardware.h"

namespace camber::opencl {

inline constexpr std::string_view kBuffersTarget = "opencl";
inline constexpr std::string_view kImagesTarget = "opencl:images";

// Rejects a variant whose launches are not along one dimension, or take part of a port or of a state.
void check_launches(const Artifact& artifact, const Variant& variant, size_t program_count);

// The first thing that `variant` needs and the device lacks, as far as is known before its kernels are built.
std::optional<std::string> find_misfit(const Hardware& hardware, const Variant& variant);

// `lack` reads on from "needs".
std::string describe_misfit(const Hardware& hardware, const Variant& variant, const Launch& launch,
                            const std::string& lack);

}  // namespace camber::opencl
