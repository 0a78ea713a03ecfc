#include "tank/parts.h"

#include "artifact/chunks.h"
#include "base/error.h"

namespace camber::tank {

Digest read_parts(const Path& path, const ByteSink& sink) {
  std::vector<FilePart> parts;
  with_parts(path, [&](const std::vector<FilePart>& found) { parts = found; });
  Hasher hasher;
  uint64_t size = 0;
  for (const FilePart& part : parts) {
    const bool is_read = read_range(*part.open(), 0, part.size(), [&](std::span<const std::byte> block) {
      hasher.add(block);
      sink(block);
    });
    if (!is_read) reject("cannot read all of {}", quoted_path(part.path()));
    size += part.size();
  }
  return {size, hasher.finish()};
}

void copy_parts(const Path& path, const Digest& digest, const Path& copy) {
  make_folders(copy.parent_path());
  AtomicFile file(copy);
  if (read_parts(path, [&](std::span<const std::byte> block) { file.write(block); }) != digest) {
    reject("{} changed while it was being read", quoted_path(path));
  }
  file.commit();
}

}  // namespace camber::tank
