// An ELF shared object, checked, and how it lies in memory. Nothing here runs its code or asks the system for anything.
#pragma once

#include <functional>
#include <map>
#include <span>
#include <string_view>
#include <vector>

#include "base/os/code_pages.h"
#include "runtime/cpu/elf_format.h"

namespace camber::cpu {

// Offsets count from the start of the image. A file that is damaged, or that needs more than kernels do, is bad input.
class ElfImage {
 public:
  struct Function {
    std::string_view name;
    uint64_t offset;
    uint64_t size;
  };

  // Each in the order in which they must be called.
  struct Hooks {
    std::vector<uint64_t> constructors;
    std::vector<uint64_t> destructors;
  };

  // Gives 0 for a symbol that the process lacks.
  using FindImport = std::function<uint64_t(std::string_view name)>;

  // `file` must outlive it.
  ElfImage(std::string_view file, elf::Machine machine);

  size_t size() const { return size_; }

  // The exported ones, in the order of their offsets. Each reaches to the next, since a kernel is a few instructions
  // that call the unnamed functions after them.
  std::vector<Function> functions() const;

  bool defines(std::string_view symbol) const;
  std::vector<PageAccess> access_by_page(size_t page_size) const;

  // Copies it into zeroed memory of its size, and relocates it there.
  Hooks place(std::span<std::byte> memory, const FindImport& find_import) const;

 private:
  using Tag = elf::Dynamic::Tag;

  void read_segments(const elf::Header& header);
  void read_symbols(const elf::Header& header);
  const elf::Segment& segment_holding(uint64_t offset, uint64_t length) const;
  uint64_t checked_code(uint64_t offset, uint64_t length) const;
  std::string_view name_of(const elf::Symbol& symbol) const;
  uint64_t address_of(uint32_t symbol, uint64_t base, const FindImport& find_import) const;
  void relocate(std::span<std::byte> memory, const elf::Relocation& relocation, const FindImport& find_import) const;
  std::vector<uint64_t> hooks_in(std::span<const std::byte> memory, Tag single, Tag table, Tag table_size) const;

  // The table that two entries of the dynamic segment describe.
  template <class Record>
  std::vector<Record> table_in(std::span<const std::byte> memory, Tag start, Tag size) const;

  std::string_view file_;
  elf::Machine machine_;
  std::vector<elf::Segment> loaded_;  // in order, and apart
  elf::Segment sealed_ = {};          // writable only until it is relocated
  std::map<Tag, uint64_t> dynamic_;
  std::vector<elf::Symbol> symbols_;
  std::string_view names_;
  size_t size_ = 0;
};

}  // namespace camber::cpu
