// clang and lld, which turn each module into a code object.
#pragma once

#include "compiler/backends/backend.h"
#include "compiler/backends/clang_program.h"

namespace camber::codegen::amd {

class HipClang final : public Toolchain {
 public:
  explicit HipClang(const Target& target) : chip_(target.architecture) {}

  std::string version() const override { return clang_.version(); }
  std::vector<CodePiece> build(std::vector<SourceFile> modules, int jobs, KernelCache& cache,
                               const std::function<void(int done, int total)>& progress) const override;

 private:
  std::string chip_;
  ClangProgram clang_;
};

}  // namespace camber::codegen::amd
