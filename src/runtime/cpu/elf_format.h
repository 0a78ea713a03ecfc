// The records of a 64-bit ELF file, as the System V ABI has them. macOS has no header for them.
#pragma once

#include <array>
#include <cstdint>

namespace camber::cpu::elf {

enum class Machine : uint16_t { X86 = 62, Arm = 183 };  // NOLINT(performance-enum-size): as in the file

#ifdef __x86_64__
inline constexpr Machine kThisMachine = Machine::X86;
#else
inline constexpr Machine kThisMachine = Machine::Arm;
#endif

inline constexpr std::array<char, 7> kIdentity = {'\177', 'E', 'L', 'F', 2, 1, 1};  // 64 bits, little-endian

struct Header {
  static constexpr uint16_t kRelocatable = 1;
  static constexpr uint16_t kShared = 3;

  std::array<char, 7> identity;
  std::array<char, 9> system;
  uint16_t type;
  Machine machine;
  uint32_t version;
  uint64_t entry;
  uint64_t segments_offset;
  uint64_t sections_offset;
  uint32_t flags;
  uint16_t header_size;
  uint16_t segment_size;
  uint16_t segment_count;
  uint16_t section_size;
  uint16_t section_count;
  uint16_t names_section;
};

struct Segment {
  static constexpr uint32_t kLoaded = 1;
  static constexpr uint32_t kDynamic = 2;
  static constexpr uint32_t kThreadLocal = 7;
  static constexpr uint32_t kReadOnlyOnceRelocated = 0x6474e552;
  static constexpr uint32_t kExecutable = 1;
  static constexpr uint32_t kWritable = 2;

  uint32_t type;
  uint32_t flags;
  uint64_t offset;
  uint64_t address;
  uint64_t physical_address;
  uint64_t file_size;
  uint64_t memory_size;
  uint64_t alignment;
};

struct Section {
  static constexpr uint32_t kSymbols = 2;
  static constexpr uint32_t kStrings = 3;
  static constexpr uint32_t kNotInFile = 8;
  static constexpr uint32_t kDynamicSymbols = 11;
  static constexpr uint64_t kAllocated = 2;
  static constexpr uint64_t kExecutable = 4;

  uint32_t name;
  uint32_t type;
  uint64_t flags;
  uint64_t address;
  uint64_t offset;
  uint64_t size;
  uint32_t link;
  uint32_t info;
  uint64_t alignment;
  uint64_t entry_size;
};

struct Symbol {
  static constexpr uint8_t kFunction = 2;
  static constexpr uint8_t kIndirectFunction = 10;
  static constexpr uint8_t kGlobal = 1;
  static constexpr uint8_t kWeak = 2;
  static constexpr uint16_t kUndefined = 0;
  static constexpr uint16_t kAbsolute = 0xfff1;

  uint8_t type() const { return info & 15; }
  uint8_t binding() const { return info >> 4; }

  uint32_t name;
  uint8_t info;
  uint8_t visibility;
  uint16_t section;
  uint64_t value;
  uint64_t size;
};

struct Dynamic {
  enum class Tag : uint64_t {  // NOLINT(performance-enum-size): as in the file
    End = 0,
    CallRelocationsSize = 2,
    Relocations = 7,
    RelocationsSize = 8,
    Constructor = 12,
    Destructor = 13,
    RelocationsWithoutAddends = 17,
    CallRelocations = 23,
    Constructors = 25,
    Destructors = 26,
    ConstructorsSize = 27,
    DestructorsSize = 28,
    PackedRelocations = 36,
    AndroidRelocations = 0x60000011,
  };

  Tag tag;
  uint64_t value;
};

struct Relocation {
  uint64_t address;
  uint32_t type;
  uint32_t symbol;
  uint64_t addend;
};

}  // namespace camber::cpu::elf
