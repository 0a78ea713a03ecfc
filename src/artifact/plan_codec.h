// Plans to and from FlatBuffers.
#pragma once

#include "artifact/plan.h"

namespace camber {

SharedBytes encode_plan(const Plan& plan);

// Rejects bytes that are not a well-formed plan. Whether its numbers make sense is for check_plan() to say.
Plan decode_plan(std::span<const std::byte> bytes);

}  // namespace camber
