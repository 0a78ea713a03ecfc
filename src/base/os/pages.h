// Memory by the page, for data that must cause no fault and few TLB misses once it is in use.
#pragma once

#include <cstddef>
#include <span>

namespace camber {

// Asks for huge pages under a range that is large enough to gain by them. The system may decline.
void prefer_huge_pages(std::span<const std::byte> bytes);

// Reads a byte of every page, so that later reads do not fault.
void touch_pages(std::span<const std::byte> bytes);

// Gives back the memory under part of a mapped file that has been read. Reading it again still works.
void release_file_pages(std::span<const std::byte> bytes);

// Zeroed, page-aligned memory that is already faulted in.
class ResidentPages {
 public:
  explicit ResidentPages(size_t size);
  ResidentPages(const ResidentPages&) = delete;
  ResidentPages& operator=(const ResidentPages&) = delete;
  ~ResidentPages();

  std::byte* data() const { return data_; }

 private:
  std::span<std::byte> mapping_;
  std::byte* data_ = nullptr;
};

}  // namespace camber
