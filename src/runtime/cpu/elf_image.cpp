#include "runtime/cpu/elf_image.h"

#include <algorithm>
#include <cstring>

#include "base/error.h"

namespace camber::cpu {
namespace {

using elf::Segment;
using elf::Symbol;

// Gaps between segments and zeroed data, of which kernels have a few hundred kB at most.
constexpr uint64_t kMostBytesBeyondFile = uint64_t{16} << 20;
constexpr uint64_t kSmallestPage = 4096;

[[noreturn]] void reject_code(std::string_view cause) { reject("cannot load the artifact's code: {}", cause); }

bool lies_within(uint64_t offset, uint64_t length, uint64_t size) { return offset <= size && length <= size - offset; }

std::string_view part_of(std::string_view bytes, uint64_t offset, uint64_t length) {
  if (!lies_within(offset, length, bytes.size())) reject_code("it is cut short");
  return bytes.substr(offset, length);
}

template <class Record>
std::vector<Record> records_in(std::string_view bytes, uint64_t offset, uint64_t length) {
  const std::string_view table = part_of(bytes, offset, length);
  if (length % sizeof(Record) != 0) reject_code("a table ends within a record");
  std::vector<Record> records(length / sizeof(Record));
  if (length > 0) std::memcpy(records.data(), table.data(), length);
  return records;
}

enum class Addend : uint8_t { Unused, AfterBase, AfterSymbol };

// The relocations that a linker leaves in a shared object that has neither threads' variables nor indirect functions.
Addend meaning_of(elf::Machine machine, uint32_t type) {
  const bool is_x86 = machine == elf::Machine::X86;
  const uint32_t relative = is_x86 ? 8 : 1027;
  const uint32_t absolute = is_x86 ? 1 : 257;
  const uint32_t global_data = is_x86 ? 6 : 1025;
  const uint32_t jump_slot = is_x86 ? 7 : 1026;
  if (type == 0) return Addend::Unused;
  if (type == relative) return Addend::AfterBase;
  if (type == absolute || type == global_data || type == jump_slot) return Addend::AfterSymbol;
  reject_code(formatted("it has a relocation of type {}", type));
}

}  // namespace

ElfImage::ElfImage(std::string_view file, elf::Machine machine) : file_(file), machine_(machine) {
  const elf::Header header = records_in<elf::Header>(file, 0, sizeof(elf::Header)).front();
  if (header.identity != elf::kIdentity || header.type != elf::Header::kShared ||
      header.segment_size != sizeof(Segment) || header.section_size != sizeof(elf::Section)) {
    reject_code("it is not a 64-bit ELF shared object with section headers");
  }
  if (header.machine != machine) reject_code("it is for another kind of processor");
  read_segments(header);
  read_symbols(header);
  for (const Tag tag : {Tag::RelocationsWithoutAddends, Tag::PackedRelocations, Tag::AndroidRelocations}) {
    if (dynamic_.contains(tag)) reject_code("its relocations are not of the plain kind, RELA");
  }
}

void ElfImage::read_segments(const elf::Header& header) {
  for (const Segment& each :
       records_in<Segment>(file_, header.segments_offset, header.segment_count * sizeof(Segment))) {
    if (each.type == Segment::kThreadLocal) reject_code("it has thread-local variables");
    if (each.type == Segment::kReadOnlyOnceRelocated) sealed_ = each;
    if (each.type == Segment::kDynamic) {
      for (const auto& [tag, value] : records_in<elf::Dynamic>(file_, each.offset, each.file_size)) {
        if (tag == Tag::End) break;
        dynamic_[tag] = value;
      }
    }
    if (each.type != Segment::kLoaded || each.memory_size == 0) continue;
    if (each.address < size_ || part_of(file_, each.offset, each.file_size).size() > each.memory_size ||
        !lies_within(each.address, each.memory_size, file_.size() + kMostBytesBeyondFile)) {
      reject_code("a segment is out of place");
    }
    size_ = each.address + each.memory_size;
    loaded_.push_back(each);
  }
  if (loaded_.empty() || dynamic_.empty()) reject_code("a segment is missing");
}

void ElfImage::read_symbols(const elf::Header& header) {
  using elf::Section;
  const auto sections = records_in<Section>(file_, header.sections_offset, header.section_count * sizeof(Section));
  if (std::ranges::any_of(sections, [](const Section& section) { return section.alignment > kSmallestPage; })) {
    reject_code("it must be aligned to more than a page");
  }
  const auto table = std::ranges::find(sections, Section::kDynamicSymbols, &Section::type);
  if (table == sections.end() || table->link >= sections.size()) reject_code("it has no table of symbols");
  symbols_ = records_in<Symbol>(file_, table->offset, table->size);
  names_ = part_of(file_, sections[table->link].offset, sections[table->link].size);
}

const Segment& ElfImage::segment_holding(uint64_t offset, uint64_t length) const {
  for (const Segment& each : loaded_) {
    if (offset >= each.address && lies_within(offset - each.address, length, each.memory_size)) return each;
  }
  reject_code("an address is outside its segments");
}

uint64_t ElfImage::checked_code(uint64_t offset, uint64_t length) const {
  if ((segment_holding(offset, std::max<uint64_t>(length, 1)).flags & Segment::kExecutable) == 0) {
    reject_code("a function is outside its code");
  }
  return offset;
}

std::string_view ElfImage::name_of(const Symbol& symbol) const {
  const size_t end = names_.find('\0', symbol.name);
  if (end == std::string_view::npos) reject_code("a symbol has no name");
  return names_.substr(symbol.name, end - symbol.name);
}

std::vector<ElfImage::Function> ElfImage::functions() const {
  std::vector<Function> found;
  for (const Symbol& symbol : symbols_) {
    if (symbol.section == Symbol::kUndefined || symbol.type() != Symbol::kFunction) continue;
    found.push_back({name_of(symbol), checked_code(symbol.value, symbol.size), 0});
  }
  std::ranges::sort(found, {}, &Function::offset);
  for (size_t index = 0; index < found.size(); ++index) {
    const Segment& code = segment_holding(found[index].offset, 1);
    const uint64_t next = index + 1 < found.size() ? found[index + 1].offset : size_;
    found[index].size = std::min(next, code.address + code.memory_size) - found[index].offset;
  }
  return found;
}

bool ElfImage::defines(std::string_view symbol) const {
  return std::ranges::any_of(
      symbols_, [&](const Symbol& each) { return each.section != Symbol::kUndefined && name_of(each) == symbol; });
}

std::vector<PageAccess> ElfImage::access_by_page(size_t page_size) const {
  std::vector<PageAccess> pages((size_ + page_size - 1) / page_size, PageAccess::None);
  for (const Segment& each : loaded_) {
    const uint64_t end = each.address + each.memory_size;
    for (size_t page = each.address / page_size; page * page_size < end; ++page) {
      const uint64_t first = std::max<uint64_t>(each.address, page * page_size);
      const uint64_t length = std::min<uint64_t>(end, (page + 1) * page_size) - first;
      const bool is_sealed =
          first >= sealed_.address && lies_within(first - sealed_.address, length, sealed_.memory_size);
      const bool is_written =
          ((each.flags & Segment::kWritable) != 0 && !is_sealed) || pages[page] == PageAccess::Write;
      const bool is_run = (each.flags & Segment::kExecutable) != 0 || pages[page] == PageAccess::Execute;
      if (is_written && is_run)
        reject_code(formatted("its code and its variables share a page of {} bytes", page_size));
      pages[page] = is_run ? PageAccess::Execute : is_written ? PageAccess::Write : PageAccess::Read;
    }
  }
  return pages;
}

template <class Record>
std::vector<Record> ElfImage::table_in(std::span<const std::byte> memory, Tag start, Tag size) const {
  if (!dynamic_.contains(start)) return {};
  if (!dynamic_.contains(size)) reject_code("a table has no size");
  return records_in<Record>({reinterpret_cast<const char*>(memory.data()), memory.size()}, dynamic_.at(start),
                            dynamic_.at(size));
}

uint64_t ElfImage::address_of(uint32_t symbol, uint64_t base, const FindImport& find_import) const {
  if (symbol >= symbols_.size()) reject_code("a relocation has no symbol");
  const Symbol& found = symbols_[symbol];
  if (found.type() == Symbol::kIndirectFunction) reject_code("it has an indirect function");
  if (found.section == Symbol::kAbsolute) return found.value;
  if (found.section != Symbol::kUndefined) return base + found.value;
  const uint64_t address = find_import(name_of(found));
  if (address == 0 && found.binding() != Symbol::kWeak) {
    fail(ErrorKind::Environment,
         "cannot load the artifact's code: it needs {}, which this program lacks; code that was compiled for a "
         "sanitizer runs only under it",
         in_quotes(name_of(found)));
  }
  return address;
}

void ElfImage::relocate(std::span<std::byte> memory, const elf::Relocation& relocation,
                        const FindImport& find_import) const {
  const Addend meaning = meaning_of(machine_, relocation.type);
  if (meaning == Addend::Unused) return;
  const auto base = reinterpret_cast<uintptr_t>(memory.data());
  const uint64_t value =
      relocation.addend + (meaning == Addend::AfterBase ? base : address_of(relocation.symbol, base, find_import));
  if ((segment_holding(relocation.address, sizeof value).flags & Segment::kWritable) == 0) {
    reject_code("a relocation would change what is read-only");
  }
  std::memcpy(&memory[relocation.address], &value, sizeof value);
}

std::vector<uint64_t> ElfImage::hooks_in(std::span<const std::byte> memory, Tag single, Tag table,
                                         Tag table_size) const {
  std::vector<uint64_t> hooks;
  if (dynamic_.contains(single)) hooks.push_back(checked_code(dynamic_.at(single), 0));
  for (const uint64_t address : table_in<uint64_t>(memory, table, table_size)) {
    hooks.push_back(checked_code(address - reinterpret_cast<uintptr_t>(memory.data()), 0));
  }
  return hooks;
}

ElfImage::Hooks ElfImage::place(std::span<std::byte> memory, const FindImport& find_import) const {
  ensure(memory.size() == size_, "an image is placed in memory of its size");
  for (const Segment& each : loaded_) std::memcpy(&memory[each.address], file_.data() + each.offset, each.file_size);
  for (const auto& [start, size] :
       {std::pair(Tag::Relocations, Tag::RelocationsSize), std::pair(Tag::CallRelocations, Tag::CallRelocationsSize)}) {
    for (const elf::Relocation& each : table_in<elf::Relocation>(memory, start, size))
      relocate(memory, each, find_import);
  }
  Hooks hooks = {hooks_in(memory, Tag::Constructor, Tag::Constructors, Tag::ConstructorsSize),
                 hooks_in(memory, Tag::Destructor, Tag::Destructors, Tag::DestructorsSize)};
  std::ranges::reverse(hooks.destructors);
  return hooks;
}

}  // namespace camber::cpu
