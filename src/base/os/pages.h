// Memory by the page, for data that must cause no fault and few TLB misses once it is in use.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace camber {

size_t page_size();

// The most memory that this process has had resident.
uint64_t peak_resident_bytes();

// Asks for huge pages under a range that is large enough to gain by them. The system may decline.
void prefer_huge_pages(std::span<const std::byte> bytes);

// Gives back the memory under part of a mapped file that has been read. Reading it again still works.
void release_file_pages(std::span<const std::byte> bytes);

// Writes a zero to every page of fresh memory, so that later writes do not fault.
void fault_in(std::span<std::byte> bytes);

// Zeroed, page-aligned memory. Each page is faulted in when it is first used.
class Pages {
 public:
  // Sparse memory is reserved for a bound, of which little may ever be used. It may be more than the machine has.
  enum class Use : uint8_t { Whole, Sparse };

  explicit Pages(size_t size, Use use = Use::Whole);
  Pages(const Pages&) = delete;
  Pages& operator=(const Pages&) = delete;
  ~Pages();

  std::byte* data() const { return data_; }

  // In sparse memory, says that something of unknown length starts here. It gets huge pages only once it has grown to
  // half of one.
  void start_small_at(size_t offset) const;

 private:
  std::span<std::byte> mapping_;
  std::byte* data_ = nullptr;
};

}  // namespace camber
