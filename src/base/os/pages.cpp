#include "base/os/pages.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <memory>

#include "base/os/descriptor.h"
#include "base/shape.h"

namespace camber {
namespace {

constexpr size_t kHugePage = size_t{2} << 20;

size_t page_size() { return static_cast<size_t>(sysconf(_SC_PAGESIZE)); }

size_t misalignment(const void* address, size_t boundary) { return reinterpret_cast<uintptr_t>(address) % boundary; }

}  // namespace

void prefer_huge_pages(std::span<const std::byte> bytes) {
  if (bytes.size() < kHugePage) return;
  const size_t lead = misalignment(bytes.data(), page_size());
  madvise(const_cast<std::byte*>(bytes.data()) - lead, lead + bytes.size(), MADV_HUGEPAGE);
}

// The bytes that it reads may be a sanitizer's red zones.
__attribute__((no_sanitize("address"))) void touch_pages(std::span<const std::byte> bytes) {
  const size_t page = page_size();
  const volatile std::byte* start = bytes.data();
  for (size_t offset = 0; offset < bytes.size(); offset += page - misalignment(bytes.data() + offset, page)) {
    [[maybe_unused]] const std::byte touched = start[offset];
  }
}

void release_file_pages(std::span<const std::byte> bytes) {
  const size_t lead = misalignment(bytes.data(), page_size());
  madvise(const_cast<std::byte*>(bytes.data()) - lead, lead + bytes.size(), MADV_DONTNEED);
}

void fault_in(std::span<std::byte> bytes) {
  const size_t page = page_size();
  volatile std::byte* start = bytes.data();
  for (size_t offset = 0; offset < bytes.size(); offset += page - misalignment(bytes.data() + offset, page)) {
    start[offset] = {};
  }
}

Pages::Pages(size_t size, Use use) {
  // Only a whole, aligned huge page can be one. The slack that aligns it is never touched, and so costs nothing.
  const size_t boundary = size >= kHugePage / 2 ? kHugePage : page_size();
  const size_t used = round_up(size, boundary);
  const int flags = MAP_PRIVATE | MAP_ANONYMOUS | (use == Use::Sparse ? MAP_NORESERVE : 0);
  void* start = mmap(nullptr, used + boundary, PROT_READ | PROT_WRITE, flags, -1, 0);
  if (start == MAP_FAILED) fail(ErrorKind::Environment, "cannot allocate {} bytes: {}", size, errno_text());
  mapping_ = {static_cast<std::byte*>(start), used + boundary};
  data_ = mapping_.data() + (boundary - misalignment(start, boundary)) % boundary;
  prefer_huge_pages({data_, used});
  if (use == Use::Sparse) start_small_at(0);
}

Pages::~Pages() { munmap(mapping_.data(), mapping_.size()); }

void Pages::start_small_at(size_t offset) const {
  const size_t first = offset / kHugePage * kHugePage;
  const size_t end =
      std::min<size_t>(round_up(offset + kHugePage / 2, kHugePage), std::to_address(mapping_.end()) - data_);
  madvise(data_ + first, end - first, MADV_NOHUGEPAGE);
}

}  // namespace camber
