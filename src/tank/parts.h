// Reading a user's file, which may be in chunks.
#pragma once

#include "tank/digest.h"
#include "tank/disk.h"

namespace camber::tank {

// Passes the bytes of the file, or of its chunks, to `sink`.
Digest read_parts(const Path& path, const ByteSink& sink = [](std::span<const std::byte>) {});

// Rejects a file that no longer has the digest.
void copy_parts(const Path& path, const Digest& digest, const Path& copy);

}  // namespace camber::tank
