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

// A mapped file. Reading it copies nothing.
std::unique_ptr<ByteSource> open_byte_source(const Path& path);

}  // namespace camber
