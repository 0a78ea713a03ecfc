// The part of the ZIP specification (APPNOTE 6.3) that NumPy writes: one disk, ZIP64 or not, stored or deflated.
// No library will do. Debian 12's minizip misreads ZIP64 sizes, and so every released recording. libarchive gives no
// comment. libzip has no static form there, and a program on a car can count on no shared library but the C and C++
// ones.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "base/bytes.h"

namespace camber {

struct ZipMember {
  std::string name;
  uint64_t flags = 0;
  uint64_t method = 0;
  uint64_t crc = 0;
  uint64_t size = 0;  // once unpacked
  std::string_view packed;

  // A copy, checked against the size and the CRC.
  SharedBytes unpack() const;
};

// Unpacks a member a piece at a time. Its size and CRC are checked with the last piece.
class ZipStream {
 public:
  explicit ZipStream(ZipMember member);
  ~ZipStream();

  void append_to(std::string& bytes, uint64_t count);
  uint64_t remaining() const { return member_.size - position_; }

  // The packed bytes that are no longer needed.
  std::string_view consumed() const;

 private:
  struct Inflater;

  ZipMember member_;
  std::unique_ptr<Inflater> inflater_;  // null for a stored member
  uint64_t position_ = 0;
  uint64_t crc_ = 0;
};

// In the directory's order. They point into `archive`. A damaged one is bad input.
std::vector<ZipMember> zip_members(std::string_view archive);

std::string_view zip_comment(std::string_view archive);

}  // namespace camber
