#include "base/os/pages.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <memory>

#include "base/os/descriptor.h"
#include "base/os/form.h"
#include "base/shape.h"

namespace camber {
namespace {

constexpr size_t kHugePage = size_t{2} << 20;

size_t misalignment(const void* address, size_t boundary) { return reinterpret_cast<uintptr_t>(address) % boundary; }

#ifdef CAMBER_LINUX_FORM
constexpr int kSparseMapping = MAP_NORESERVE;

void advise_huge_pages(const std::byte* start, size_t size, bool are_wanted) {
  madvise(const_cast<std::byte*>(start), size, are_wanted ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
}
#else
constexpr int kSparseMapping = 0;

void advise_huge_pages(const std::byte* /*start*/, size_t /*size*/, bool /*are_wanted*/) {}
#endif

}  // namespace

size_t page_size() { return static_cast<size_t>(sysconf(_SC_PAGESIZE)); }

uint64_t peak_resident_bytes() {
#ifdef CAMBER_LINUX_FORM
  // getrusage would also count the process that this one was before exec.
  std::ifstream status("/proc/self/status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with("VmHWM:")) return std::stoull(line.substr(6)) * 1024;
  }
  fail(ErrorKind::Environment, "cannot read this process's peak memory from /proc");
#else
  rusage usage = {};
  getrusage(RUSAGE_SELF, &usage);
#ifdef __APPLE__
  return usage.ru_maxrss;
#else
  return usage.ru_maxrss * 1024;
#endif
#endif
}

void prefer_huge_pages(std::span<const std::byte> bytes) {
  if (bytes.size() < kHugePage) return;
  const size_t lead = misalignment(bytes.data(), page_size());
  advise_huge_pages(bytes.data() - lead, lead + bytes.size(), true);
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
  const int flags = MAP_PRIVATE | MAP_ANONYMOUS | (use == Use::Sparse ? kSparseMapping : 0);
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
  advise_huge_pages(data_ + first, end - first, false);
}

}  // namespace camber
