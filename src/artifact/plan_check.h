// What must hold of a plan before any of its numbers is used as an index or an address.
#pragma once

#include <span>

#include "artifact/plan.h"

namespace camber {

// False for a variant from a release with another kernel ABI, or with only code of formats unknown to this one.
bool is_understood(const Variant& variant);

// Rejects a plan whose interface, or any understood variant, is inconsistent.
void check_plan(const Plan& plan, std::span<const uint64_t> section_sizes);

}  // namespace camber
