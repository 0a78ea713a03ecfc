// clang and lld, which turn generated source into a shared object that imports nothing.
#pragma once

#include "compiler/backends/backend.h"

namespace camber::codegen {

class Clang final : public Toolchain {
 public:
  // Finds clang 18 or newer, or says what to install.
  explicit Clang(Target target);

  std::string version() const override { return version_; }
  std::vector<CodePiece> build(std::vector<SourceFile> units, int jobs, KernelCache& cache,
                               const std::function<void(int done, int total)>& progress) const override;

 private:
  void run(const std::vector<std::string>& arguments, std::string_view doing) const;

  Target target_;
  Path clang_;
  std::string version_;
};

}  // namespace camber::codegen
