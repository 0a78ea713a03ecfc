// An ELF shared object, loaded from memory.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "artifact/kernel_abi.h"
#include "base/os/descriptor.h"

namespace camber::cpu {

class KernelLibrary {
 public:
  explicit KernelLibrary(std::span<const std::byte> elf);

  // Null if the library has no such kernel.
  abi::CpuKernel find(const std::string& symbol) const;

 private:
  // The loader knows a library by its path, which names this descriptor. So it must close after the library does.
  Descriptor file_;
  std::unique_ptr<void, int (*)(void*)> handle_;
};

}  // namespace camber::cpu
