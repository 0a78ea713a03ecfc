#include <algorithm>

#include "runtime/cpu/elf_image.h"
#include "target.h"

// All of a load but running the code. The memory is from the heap, where the sanitizer sees a write past its end.
void camber::fuzz::parse(std::string_view bytes) {
  constexpr size_t kMachineOffset = 18;
  const bool is_arm =
      bytes.size() > kMachineOffset && bytes[kMachineOffset] == static_cast<char>(cpu::elf::Machine::Arm);
  const cpu::ElfImage image(bytes, is_arm ? cpu::elf::Machine::Arm : cpu::elf::Machine::X86);
  std::vector<std::byte> memory(image.size());
  auto [entries, destructors] = image.place(memory, [](std::string_view name) { return name.size() + 1; });
  entries.insert(entries.end(), destructors.begin(), destructors.end());
  for (const cpu::ElfImage::Function& function : image.functions()) {
    ensure(image.defines(function.name), "a function is among the symbols");
    entries.push_back(function.offset);
  }
  for (const size_t page : {4096, 16384, 65536}) {
    const std::vector<PageAccess> access = image.access_by_page(page);
    const auto can_run = [&](uint64_t offset) { return access.at(offset / page) == PageAccess::Execute; };
    ensure(std::ranges::all_of(entries, can_run), "whatever may be called is executable");
  }
}
