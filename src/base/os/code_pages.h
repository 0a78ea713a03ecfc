// Memory for machine code. No page is ever both writable and executable, which Apple's processors forbid.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace camber {

enum class PageAccess : uint8_t { None, Read, Write, Execute };

class CodePages {
 public:
  // Zeroed, and writable until they are protected.
  explicit CodePages(size_t size);
  CodePages(const CodePages&) = delete;
  CodePages& operator=(const CodePages&) = delete;
  ~CodePages();

  std::span<std::byte> bytes() const { return bytes_; }

  // Takes the access of each page in turn. Any thread may then run what is executable.
  void protect(std::span<const PageAccess> pages) const;

 private:
  std::span<std::byte> bytes_;
};

}  // namespace camber
