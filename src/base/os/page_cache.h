// Hints that keep a large file from pushing others out of the page cache. A system may ignore any of them.
#pragma once

#include <cstdint>

#include "base/os/descriptor.h"

namespace camber {

// Says that the file will be read once, and that nothing should be read ahead.
void read_sparingly(const Descriptor& file);

// Does not wait for the disk.
void start_writing_back(const Descriptor& file, uint64_t offset, uint64_t length);

void drop_from_page_cache(const Descriptor& file, uint64_t offset, uint64_t length);

}  // namespace camber
