// clang and lld, which turn generated source into a shared object that imports nothing.
#pragma once

#include "compiler/backends/backend.h"
#include "compiler/backends/clang_program.h"

namespace camber::codegen {

class Clang final : public Toolchain {
 public:
  explicit Clang(Target target) : target_(std::move(target)) {}

  std::string version() const override { return clang_.version(); }
  std::vector<CodePiece> build(std::vector<SourceFile> units, int jobs, KernelCache& cache,
                               const std::function<void(int done, int total)>& progress) const override;

 private:
  Target target_;
  ClangProgram clang_;
};

}  // namespace camber::codegen
