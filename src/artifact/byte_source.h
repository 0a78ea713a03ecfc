// Where an artifact's bytes come from.
#pragma once

#include <cstdint>
#include <memory>

#include "base/files.h"

namespace camber {

class ByteSource {
 public:
  virtual ~ByteSource() = default;

  virtual uint64_t size() const = 0;

  // A range inside the source. Its address is congruent to `offset` modulo abi::kAlignment.
  virtual SharedBytes read(uint64_t offset, uint64_t length) const = 0;

  // Gives back the memory under a range, if that can be done without harm to whoever still reads it.
  virtual void evict(uint64_t /*offset*/, uint64_t /*length*/) const {}
};

enum class Reading : uint8_t {
  Mapped,    // copies nothing. Chunks that do not start on pages cannot be mapped side by side, and are streamed
  Streamed,  // copies each range that is asked for into the process's own memory, and leaves none in the page cache
};

// A plain file, or its chunks end to end.
std::unique_ptr<ByteSource> open_byte_source(const Path& path, Reading reading = Reading::Mapped);

// All the bytes of such a source.
SharedBytes read_whole(const Path& path);

}  // namespace camber
