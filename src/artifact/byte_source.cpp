#include "artifact/byte_source.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/pages.h"

namespace camber {
namespace {

class MappedFile final : public ByteSource {
 public:
  explicit MappedFile(const Path& path) : bytes_(map_file(path)) {}

  uint64_t size() const override { return bytes_.size(); }

  SharedBytes read(uint64_t offset, uint64_t length) const override {
    SharedBytes part = bytes_.slice(offset, length);
    prefer_huge_pages(part.span());
    return part;
  }

  void evict(uint64_t offset, uint64_t length) const override {
    if (length == 0) return;
    const uint64_t lead = offset % static_cast<uint64_t>(sysconf(_SC_PAGESIZE));
    madvise(const_cast<std::byte*>(bytes_.data()) + offset - lead, lead + length, MADV_DONTNEED);
  }

 private:
  SharedBytes bytes_;
};

}  // namespace

std::unique_ptr<ByteSource> open_byte_source(const Path& path) { return std::make_unique<MappedFile>(path); }

}  // namespace camber
