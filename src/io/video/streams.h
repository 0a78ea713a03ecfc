// Reads from a pipe or a file no further than asked, so that the next reader finds the rest.
#pragma once

#include <string>

#include "base/os/descriptor.h"

namespace camber {

// Whether there were that many bytes left.
bool read_fully(const Descriptor& source, void* destination, size_t size);

// With its newline, unless the stream ended or the line ran on too long.
std::string read_line(const Descriptor& source);

}  // namespace camber
