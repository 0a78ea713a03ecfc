// NVIDIA's run-time compiler, which turns generated source into cubin and PTX. It needs neither a GPU nor a driver.
#pragma once

#include <memory>

#include "compiler/backends/backend.h"
#include "compiler/backends/cuda/target.h"

namespace camber::codegen {

class Nvrtc final : public Toolchain {
 public:
  // Opens a version whose output the target's driver can load, or says what to install.
  explicit Nvrtc(const CudaTarget& target);

  std::string version() const override { return version_; }
  const std::vector<int>& architectures() const { return architectures_; }  // in rising order

  std::vector<CodePiece> build(std::vector<SourceFile> modules, int jobs, KernelCache& cache,
                               const std::function<void(int done, int total)>& progress) const override;

 private:
  struct Library;

  struct CudaModule {
    SharedBytes cubin;
    SharedBytes ptx;  // ends in NUL
  };

  CudaModule compile(const SourceFile& module, const std::vector<std::string>& options) const;

  CudaTarget target_;
  std::shared_ptr<const Library> library_;
  std::string version_;
  std::vector<int> architectures_;
};

}  // namespace camber::codegen
