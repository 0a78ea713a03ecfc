// The rule that tells Make, Ninja or SCons which files an artifact was made from.
#pragma once

#include <span>
#include <string>

#include "base/files.h"

namespace camber {

// Each prerequisite has a line to itself. A name that Make's syntax cannot hold is bad input.
std::string make_rule(const Path& target, std::span<const Path> prerequisites);

}  // namespace camber
