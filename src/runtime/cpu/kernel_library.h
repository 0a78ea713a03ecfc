// An ELF shared object, loaded from memory by camber itself, so that one artifact serves Linux and macOS.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "artifact/kernel_abi.h"
#include "base/os/code_pages.h"
#include "base/os/processor.h"
#include "runtime/cpu/elf_image.h"

namespace camber::cpu {

class KernelLibrary {
 public:
  explicit KernelLibrary(std::string_view elf, bool is_x18_reserved = system_reserves_x18())
      : KernelLibrary(ElfImage(elf, elf::kThisMachine), is_x18_reserved) {}
  KernelLibrary(const KernelLibrary&) = delete;
  KernelLibrary& operator=(const KernelLibrary&) = delete;
  ~KernelLibrary() { call(destructors_); }

  // Null if the library has no such kernel.
  abi::CpuKernel find(const std::string& symbol) const;

 private:
  KernelLibrary(const ElfImage& image, bool is_x18_reserved);

  void call(const std::vector<uint64_t>& hooks) const;

  CodePages pages_;
  std::map<std::string, uint64_t> functions_;  // their offsets
  std::vector<uint64_t> destructors_;
  std::shared_ptr<void> debugger_entry_;
};

}  // namespace camber::cpu
