// NVIDIA's run-time compiler, which turns generated source into cubin and PTX. It needs neither a GPU nor a driver.
#pragma once

#include <memory>

#include "base/kernel_cache.h"
#include "compiler/backends/cuda/target.h"
#include "compiler/emit/source_file.h"

namespace camber::codegen {

struct CudaModule {
  SharedBytes cubin;
  SharedBytes ptx;  // ends in NUL
};

class Nvrtc {
 public:
  // Opens a version whose output the target's driver can load, or says what to install.
  explicit Nvrtc(const CudaTarget& target);

  const std::string& version() const { return version_; }
  const std::vector<int>& architectures() const { return architectures_; }  // in rising order

  // Compiles up to `jobs` modules at once, calling `module_done` after each from one thread at a time.
  std::vector<CudaModule> build(const std::vector<SourceFile>& modules, int jobs, KernelCache& cache,
                                const std::function<void(int done, int total)>& module_done) const;

 private:
  struct Library;

  CudaModule compile(const SourceFile& module, const std::vector<std::string>& options) const;

  CudaTarget target_;
  std::shared_ptr<const Library> library_;
  std::string version_;
  std::vector<int> architectures_;
};

}  // namespace camber::codegen
