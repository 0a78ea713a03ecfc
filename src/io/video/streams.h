// Reads from a pipe or a file no further than asked, so that the next reader finds the rest.
#pragma once

#include <cstdint>
#include <string>

#include "base/os/descriptor.h"

namespace camber {

// Whether there were that many bytes left.
bool read_fully(const Descriptor& source, void* destination, size_t size);

// A regular file's size, less any zeros at its end, which a loss of power leaves for what never reached the disk.
int64_t size_without_padding(const Descriptor& file);

// With its newline, unless the stream ended or the line ran on too long.
std::string read_line(const Descriptor& source);

}  // namespace camber
