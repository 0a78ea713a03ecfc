// Where an artifact's bytes come from.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "base/files.h"
#include "base/fingerprint.h"

namespace camber {

class ByteSource {
 public:
  virtual ~ByteSource() = default;

  virtual uint64_t size() const = 0;

  // A range inside the source. Its address is congruent to `offset` modulo abi::kAlignment.
  virtual SharedBytes read(uint64_t offset, uint64_t length) const = 0;

  // The same, or nothing if the range has another checksum.
  virtual std::optional<SharedBytes> read_checked(uint64_t offset, uint64_t length, const Fingerprint& checksum) const;
};

enum class Reading : uint8_t {
  Mapped,    // in place, so the bytes change if the file does. Chunks that do not start on pages are copied
  Copied,    // into the process's own memory, a range at a time
  Streamed,  // likewise, and none of the file is left in the page cache
};

// A plain file, or its chunks end to end.
std::unique_ptr<ByteSource> open_byte_source(const Path& path, Reading reading = Reading::Mapped);

// All the bytes of such a source.
SharedBytes read_whole(const Path& path);

}  // namespace camber
