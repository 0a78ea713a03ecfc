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

// Zeroed, page-aligned memory. Each page is faulted in when it is first used.
class Pages {
 public:
  explicit Pages(size_t size);
  Pages(const Pages&) = delete;
  Pages& operator=(const Pages&) = delete;
  ~Pages();

  std::byte* data() const { return data_; }

 private:
  std::span<std::byte> mapping_;
  std::byte* data_ = nullptr;
};

// The same, already faulted in.
class ResidentPages : public Pages {
 public:
  explicit ResidentPages(size_t size);
};

}  // namespace camber
