// One kind of machine: its targets, its rows of the table of micro-kernels, its dialect and its toolchain.
//
// A folder NAME here that has a backend.cpp defines `const Backend& NAME_backend()` in it, and the build lists that.
#pragma once

#include <functional>
#include <memory>

#include "base/kernel_cache.h"
#include "compiler/emit/program.h"
#include "compiler/passes/pipeline.h"
#include "compiler/schedule/micro_kernel.h"

namespace camber::codegen {

// The target of this machine's best GPU in a family, as the runtime names both.
using PresentGpu = std::function<std::optional<std::string>(std::string_view family)>;

struct CodePiece {
  CodeFormat format = CodeFormat::Elf;
  SharedBytes bytes;
};

class Toolchain {
 public:
  virtual ~Toolchain() = default;

  virtual std::string version() const = 0;

  // Compiles up to `jobs` sources at once, calling `progress` after each from one thread at a time.
  virtual std::vector<CodePiece> build(std::vector<SourceFile> sources, int jobs, KernelCache& cache,
                                       const std::function<void(int done, int total)>& progress) const = 0;
};

class Backend {
 public:
  virtual ~Backend() = default;

  // What `--target` takes, for people, in the order in which an artifact holds the targets.
  virtual std::vector<std::string> names() const = 0;

  // None if the name is another back end's.
  virtual std::vector<Target> targets_named(const std::string& name, const PresentGpu& present_gpu) const = 0;

  // A name for what this machine has, if it has any.
  virtual std::optional<std::string> present_target(const PresentGpu& present_gpu) const = 0;

  virtual std::span<const passes::Pass> passes() const = 0;
  virtual MicroKernels micro_kernels() const = 0;
  virtual Program emit(const Schedule& schedule) const = 0;

  // Says what to install if it finds none.
  virtual std::unique_ptr<Toolchain> toolchain(const Target& target) const = 0;
};

struct NamedBackend {
  std::string_view name;  // of its folder, and of the runtime's family of devices
  const Backend& backend;
};

// In alphabetical order.
std::span<const NamedBackend> backends();

}  // namespace camber::codegen
