#include "artifact/byte_source.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "artifact/chunks.h"
#include "artifact/kernel_abi.h"
#include "base/os/pages.h"

namespace camber {
namespace {

// The page cache may hold a file in pieces this large. It maps and drops only whole ones.
constexpr uint64_t kHugePage = uint64_t{2} << 20;

uint64_t page_size() { return static_cast<uint64_t>(sysconf(_SC_PAGESIZE)); }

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

[[noreturn]] void fail_to(std::string_view action, const FilePart& part, const std::string& cause) {
  fail(ErrorKind::Environment, "cannot {} {}: {}", action, in_quotes(part.path().string()), cause);
}

SharedBytes map_side_by_side(const std::vector<FilePart>& parts) {
  const uint64_t size = total_size(parts);
  if (size == 0) return {};
  const uint64_t room = size + kHugePage;
  void* reserved = mmap(nullptr, room, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (reserved == MAP_FAILED) fail_to("map", parts.front(), errno_text());
  const std::shared_ptr<void> mapping(reserved, [room](void* address) { munmap(address, room); });

  std::byte* const start = static_cast<std::byte*>(reserved) + -reinterpret_cast<uintptr_t>(reserved) % kHugePage;
  std::byte* next = start;
  for (const FilePart& part : parts) {
    if (part.size() == 0) continue;
    const Descriptor file = part.open();
    if (mmap(next, part.size(), PROT_READ, MAP_PRIVATE | MAP_FIXED, file.number(), 0) == MAP_FAILED) {
      fail_to("map", part, errno_text());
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

  void evict(uint64_t offset, uint64_t length) const override {
    if (length == 0) return;
    const uint64_t lead = offset % page_size();
    madvise(const_cast<std::byte*>(bytes_.data()) + offset - lead, lead + length, MADV_DONTNEED);
  }

 private:
  SharedBytes bytes_;
};

// Reads nothing ahead, and drops each block from the page cache as soon as it has been copied.
void copy_uncached(const FilePart& part, uint64_t offset, std::span<std::byte> target) {
  const Descriptor file = part.open();
  posix_fadvise(file.number(), 0, 0, POSIX_FADV_RANDOM);
  while (!target.empty()) {
    const uint64_t block = offset / kHugePage * kHugePage;
    const uint64_t wanted = std::min<uint64_t>(target.size(), block + kHugePage - offset);
    const ssize_t copied = pread(file.number(), target.data(), wanted, static_cast<off_t>(offset));
    if (copied < 0 && errno == EINTR) continue;
    if (copied <= 0) fail_to("read", part, copied < 0 ? errno_text() : "it has become shorter");
    posix_fadvise(file.number(), static_cast<off_t>(block), kHugePage, POSIX_FADV_DONTNEED);
    offset += static_cast<uint64_t>(copied);
    target = target.subspan(static_cast<size_t>(copied));
  }
}

class StreamedSource final : public ByteSource {
 public:
  explicit StreamedSource(std::vector<FilePart> parts) : parts_(std::move(parts)), size_(total_size(parts_)) {}

  uint64_t size() const override { return size_; }

  SharedBytes read(uint64_t offset, uint64_t length) const override {
    ensure(offset <= size_ && length <= size_ - offset, "a range lies inside its source");
    const uint64_t lead = offset % abi::kAlignment;
    const auto pages = std::make_shared<ResidentPages>(lead + length);
    const std::span copy(pages->data() + lead, length);
    uint64_t start = 0;
    for (const FilePart& part : parts_) {
      const uint64_t first = std::max(offset, start);
      const uint64_t end = std::min(offset + length, start + part.size());
      if (first < end) copy_uncached(part, first - start, copy.subspan(first - offset, end - first));
      start += part.size();
    }
    return {pages, copy};
  }

 private:
  std::vector<FilePart> parts_;
  uint64_t size_;
};

}  // namespace

std::unique_ptr<ByteSource> open_byte_source(const Path& path, Reading reading) {
  std::unique_ptr<ByteSource> source;
  with_parts(path, [&](const std::vector<FilePart>& parts) {
    if (reading == Reading::Mapped && start_on_pages(parts)) {
      source = std::make_unique<MappedSource>(parts);
    } else {
      source = std::make_unique<StreamedSource>(parts);
    }
  });
  return source;
}

SharedBytes read_whole(const Path& path) {
  const std::unique_ptr<ByteSource> source = open_byte_source(path);
  return source->read(0, source->size());
}

}  // namespace camber
