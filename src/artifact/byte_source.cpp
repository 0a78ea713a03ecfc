#include "artifact/byte_source.h"

#include <sys/mman.h>

#include <algorithm>

#include "artifact/chunks.h"
#include "artifact/kernel_abi.h"
#include "base/os/page_cache.h"
#include "base/os/pages.h"
#include "base/running_fingerprint.h"

namespace camber {
namespace {

// The page cache may hold a file in pieces this large. It maps and drops only whole ones.
constexpr uint64_t kHugePage = uint64_t{2} << 20;

uint64_t total_size(const std::vector<FilePart>& parts) {
  uint64_t size = 0;
  for (const FilePart& part : parts) size += part.size();
  return size;
}

bool start_on_pages(const std::vector<FilePart>& parts) {
  uint64_t start = 0;
  for (const FilePart& part : parts) {
    if (part.size() > 0 && start % page_size() != 0) return false;
    start += part.size();
  }
  return true;
}

[[noreturn]] void fail_to_map(const FilePart& part) {
  const std::string cause = errno_text();
  fail(ErrorKind::Environment, "cannot map {}: {}", in_quotes(part.path().string()), cause);
}

SharedBytes map_side_by_side(const std::vector<FilePart>& parts) {
  const uint64_t size = total_size(parts);
  if (size == 0) return {};
  const uint64_t room = size + kHugePage;
  void* reserved = mmap(nullptr, room, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (reserved == MAP_FAILED) fail_to_map(parts.front());
  const std::shared_ptr<void> mapping(reserved, [room](void* address) { munmap(address, room); });

  std::byte* const start = static_cast<std::byte*>(reserved) + -reinterpret_cast<uintptr_t>(reserved) % kHugePage;
  std::byte* next = start;
  for (const FilePart& part : parts) {
    if (part.size() == 0) continue;
    if (mmap(next, part.size(), PROT_READ, MAP_PRIVATE | MAP_FIXED, part.open()->number(), 0) == MAP_FAILED) {
      fail_to_map(part);
    }
    next += part.size();
  }
  return {mapping, {start, size}};
}

class MappedSource final : public ByteSource {
 public:
  explicit MappedSource(const std::vector<FilePart>& parts) : bytes_(map_side_by_side(parts)) {}

  uint64_t size() const override { return bytes_.size(); }

  SharedBytes read(uint64_t offset, uint64_t length) const override {
    SharedBytes part = bytes_.slice(offset, length);
    prefer_huge_pages(part.span());
    return part;
  }

 private:
  SharedBytes bytes_;
};

class CopiedSource final : public ByteSource {
 public:
  CopiedSource(std::vector<FilePart> parts, Reading reading)
      : parts_(std::move(parts)), size_(total_size(parts_)), spares_page_cache_(reading == Reading::Streamed) {}

  uint64_t size() const override { return size_; }

  SharedBytes read(uint64_t offset, uint64_t length) const override {
    return copy(offset, length, [](std::span<const std::byte>) {});
  }

  // Each block is hashed while it is still in the processor's cache.
  std::optional<SharedBytes> read_checked(uint64_t offset, uint64_t length,
                                          const Fingerprint& checksum) const override {
    RunningFingerprint running;
    SharedBytes bytes = copy(offset, length, [&](std::span<const std::byte> block) { running.add(block); });
    return running.result() == checksum ? std::optional(std::move(bytes)) : std::nullopt;
  }

 private:
  using BlockVisitor = std::function<void(std::span<const std::byte>)>;

  SharedBytes copy(uint64_t offset, uint64_t length, const BlockVisitor& visit) const {
    ensure(offset <= size_ && length <= size_ - offset, "a range lies inside its source");
    const uint64_t lead = offset % abi::kAlignment;
    const auto pages = std::make_shared<Pages>(lead + length);
    const std::span target(pages->data() + lead, length);
    uint64_t start = 0;
    for (size_t index = 0; index < parts_.size(); ++index) {
      const uint64_t first = std::max(offset, start);
      const uint64_t end = std::min(offset + length, start + parts_[index].size());
      if (first < end) copy_from_part(index, first - start, target.subspan(first - offset, end - first), visit);
      start += parts_[index].size();
    }
    return {pages, target};
  }

  void copy_from_part(size_t index, uint64_t offset, std::span<std::byte> target, const BlockVisitor& visit) const {
    const std::shared_ptr<const Descriptor> file = parts_[index].open();
    if (spares_page_cache_) read_sparingly(*file);
    while (!target.empty()) {
      const uint64_t page = offset / kHugePage * kHugePage;
      const std::span block = target.first(std::min<uint64_t>(target.size(), page + kHugePage - offset));
      parts_[index].read(*file, offset, block);
      if (spares_page_cache_) drop_from_page_cache(*file, page, kHugePage);
      visit(block);
      offset += block.size();
      target = target.subspan(block.size());
    }
  }

  std::vector<FilePart> parts_;
  uint64_t size_;
  bool spares_page_cache_;
};

}  // namespace

std::optional<SharedBytes> ByteSource::read_checked(uint64_t offset, uint64_t length,
                                                    const Fingerprint& checksum) const {
  SharedBytes bytes = read(offset, length);
  return Fingerprint::of(bytes.span()) == checksum ? std::optional(std::move(bytes)) : std::nullopt;
}

std::unique_ptr<ByteSource> open_byte_source(const Path& path, Reading reading) {
  std::unique_ptr<ByteSource> source;
  with_parts(path, [&](const std::vector<FilePart>& parts) {
    if (reading == Reading::Mapped && start_on_pages(parts)) {
      source = std::make_unique<MappedSource>(parts);
    } else {
      source = std::make_unique<CopiedSource>(parts, reading);
    }
  });
  return source;
}

SharedBytes read_whole(const Path& path) {
  const std::unique_ptr<ByteSource> source = open_byte_source(path);
  return source->read(0, source->size());
}

}  // namespace camber
