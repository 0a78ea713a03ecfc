// The part of the ZIP specification (APPNOTE 6.3) that NumPy writes: one disk, ZIP64 or not, stored or deflated.
// libzip has no static form on Debian, and a program on a car can count on no shared library but the C and C++ ones.
#pragma once

#include <cstdint>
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

// In the directory's order. They point into `archive`. A damaged one is bad input.
std::vector<ZipMember> zip_members(std::string_view archive);

}  // namespace camber
