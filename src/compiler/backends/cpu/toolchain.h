// clang and lld, which turn generated source into a shared object that imports nothing.
#pragma once

#include <functional>

#include "base/kernel_cache.h"
#include "compiler/backends/cpu/target.h"
#include "compiler/emit/source_file.h"

namespace camber::codegen {

class Toolchain {
 public:
  // Finds clang 18 or newer, or says what to install.
  Toolchain();

  const std::string& version() const { return version_; }

  // Compiles up to `jobs` units at once, calling `unit_done` after each from one thread at a time.
  SharedBytes build(std::vector<SourceFile> units, const CpuTarget& target, int jobs, KernelCache& cache,
                    const std::function<void(int done, int total)>& unit_done) const;

 private:
  void run(const std::vector<std::string>& arguments, std::string_view doing) const;

  Path clang_;
  std::string version_;
};

}  // namespace camber::codegen
