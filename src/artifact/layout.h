// The bytes of an artifact, little-endian throughout:
//
//   Header | a SectionEntry for each section | the plan | zeros, section 0 | zeros, section 1 | ...
//
// Every byte is either under a checksum or must be zero, and the file ends where its last part does.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <type_traits>

#include "base/fingerprint.h"

namespace camber::layout {

static_assert(std::endian::native == std::endian::little);

inline constexpr uint32_t kFormatVersion = 1;

struct Header {
  std::array<char, 8> magic = {};
  uint32_t format_version = 0;  // every later format keeps these first two fields
  uint32_t section_count = 0;
  uint64_t file_size = 0;
  uint64_t plan_size = 0;
  Fingerprint index_checksum;  // of the section entries and the plan
  Fingerprint checksum;        // of the fields above

  Fingerprint expected_checksum() const {
    return Fingerprint::of(std::as_bytes(std::span(this, 1)).first(offsetof(Header, checksum)));
  }
};

struct SectionEntry {
  uint64_t offset = 0;
  uint64_t size = 0;
  Fingerprint checksum;
};

static_assert(sizeof(Header) == 64 && std::has_unique_object_representations_v<Header>);
static_assert(sizeof(SectionEntry) == 32 && std::has_unique_object_representations_v<SectionEntry>);

}  // namespace camber::layout
