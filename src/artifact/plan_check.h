// What must hold of a plan before any of its numbers is used as an index or an address.
#pragma once

#include <span>

#include "artifact/plan.h"

namespace camber {

// False for a variant from a release with another kernel ABI, or with only code of formats unknown to this one.
bool is_understood(const Variant& variant);

// The last range that these launches write over that byte of the arena, or null. An image has no bytes of its own.
const Range* last_write_of(uint64_t offset, std::span<const Launch> launches);

// Rejects a plan whose interface, or any understood variant, is inconsistent.
void check_plan(const Plan& plan, std::span<const uint64_t> section_sizes);

}  // namespace camber
