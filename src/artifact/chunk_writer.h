// Writing a model or an artifact as a plain file or as chunks. Either form replaces the other, and wherever a writer is
// stopped, readers find the old contents or the new.
#pragma once

#include <span>

#include "base/chunk_names.h"

namespace camber {

inline constexpr size_t kMostChunks = 9999;

uint64_t total_size(std::span<const SharedBytes> pieces);

// At least one.
size_t chunks_needed(uint64_t size, uint64_t chunk_size);

// Fails if `path` is something that chunks cannot stand in for, such as a device or a link.
void check_chunkable(const Path& path);

// The contents are `pieces` end to end.
void write_plain(const Path& path, std::span<const SharedBytes> pieces);

// Exactly `count` chunks: full ones, then a short one, then empty ones. Too few is bad input.
void write_chunks(const Path& path, std::span<const SharedBytes> pieces, size_t count,
                  uint64_t chunk_size = kChunkSize);

}  // namespace camber
