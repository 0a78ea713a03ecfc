#include "runtime/cpu/debugger_entry.h"

#include <pthread.h>

#include <mutex>
#include <utility>
#include <vector>

#include "runtime/cpu/elf_format.h"

namespace camber::cpu {
namespace {

struct JitEntry {
  JitEntry* next = nullptr;
  JitEntry* previous = nullptr;
  const char* file = nullptr;
  uint64_t file_size = 0;
};

enum class JitAction : uint32_t { None, Add, Remove };  // NOLINT(performance-enum-size): as the debugger reads it

struct JitList {
  uint32_t version = 1;
  JitAction action = JitAction::None;
  JitEntry* changed = nullptr;
  JitEntry* first = nullptr;
};

}  // namespace

// A debugger stops in the function to read the list. Both are hidden, so another JIT in the process keeps its own.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming, misc-use-internal-linkage)
extern "C" {
[[gnu::used]] constinit JitList __jit_debug_descriptor;
[[gnu::used, gnu::noinline]] void __jit_debug_register_code() {
  __asm__ volatile("" : : "r"(&__jit_debug_descriptor) : "memory");
}
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming, misc-use-internal-linkage)

namespace {

// Held across a fork, or a child could find it locked for ever.
std::mutex& list_mutex() {
  static auto& mutex = *new std::mutex;  // a session may itself be static
  [[maybe_unused]] static const int kRegistered =
      pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); }, [] { mutex.unlock(); });
  return mutex;
}

template <class Record>
std::string_view text_of(const Record* records, size_t count) {
  return {reinterpret_cast<const char*>(records), count * sizeof(Record)};
}

// An object file that has only symbols, in one section that stands for the whole image.
std::string symbol_file(std::span<const std::byte> image, std::span<const NamedCode> functions) {
  using elf::Section;
  constexpr uint16_t kCode = 1;
  constexpr uint16_t kNames = 3;
  const auto base = reinterpret_cast<uintptr_t>(image.data());
  std::string names(1, '\0');
  const auto add_name = [&](std::string_view name) {
    const auto offset = static_cast<uint32_t>(names.size());
    names.append(name).push_back('\0');
    return offset;
  };
  std::vector<elf::Symbol> symbols(1);
  for (const auto& [name, address, size] : functions) {
    symbols.push_back(
        {add_name(name), elf::Symbol::kGlobal << 4 | elf::Symbol::kFunction, 0, kCode, address - base, size});
  }
  const std::string_view table = text_of(symbols.data(), symbols.size());
  constexpr uint64_t kTableOffset = sizeof(elf::Header) + 4 * sizeof(Section);
  const std::array<Section, 4> sections = {{
      {},
      {.name = add_name(".text"),
       .type = Section::kNotInFile,
       .flags = Section::kAllocated | Section::kExecutable,
       .address = base,
       .size = image.size()},
      {.name = add_name(".symtab"),
       .type = Section::kSymbols,
       .offset = kTableOffset,
       .size = table.size(),
       .link = kNames,
       .info = 1,
       .entry_size = sizeof(elf::Symbol)},
      {.name = add_name(".strtab"),
       .type = Section::kStrings,
       .offset = kTableOffset + table.size(),
       .size = names.size()},
  }};
  const elf::Header header = {.identity = elf::kIdentity,
                              .type = elf::Header::kRelocatable,
                              .machine = elf::kThisMachine,
                              .version = 1,
                              .sections_offset = sizeof(elf::Header),
                              .header_size = sizeof(elf::Header),
                              .section_size = sizeof(Section),
                              .section_count = sections.size(),
                              .names_section = kNames};
  return std::string(text_of(&header, 1)).append(text_of(sections.data(), sections.size())).append(table).append(names);
}

class ListedFile {
 public:
  explicit ListedFile(std::string file)
      : file_(std::move(file)), entry_{.file = file_.data(), .file_size = file_.size()} {
    const std::scoped_lock lock(list_mutex());
    entry_.next = std::exchange(__jit_debug_descriptor.first, &entry_);
    if (entry_.next != nullptr) entry_.next->previous = &entry_;
    announce(JitAction::Add);
  }
  ListedFile(const ListedFile&) = delete;
  ListedFile& operator=(const ListedFile&) = delete;

  ~ListedFile() {
    const std::scoped_lock lock(list_mutex());
    (entry_.previous != nullptr ? entry_.previous->next : __jit_debug_descriptor.first) = entry_.next;
    if (entry_.next != nullptr) entry_.next->previous = entry_.previous;
    announce(JitAction::Remove);
  }

 private:
  void announce(JitAction action) {
    __jit_debug_descriptor.action = action;
    __jit_debug_descriptor.changed = &entry_;
    __jit_debug_register_code();
    __jit_debug_descriptor.action = JitAction::None;
    __jit_debug_descriptor.changed = nullptr;
  }

  std::string file_;
  JitEntry entry_;
};

}  // namespace

std::shared_ptr<void> show_to_debuggers(std::span<const std::byte> image, std::span<const NamedCode> functions) {
  return std::make_shared<ListedFile>(symbol_file(image, functions));
}

}  // namespace camber::cpu
