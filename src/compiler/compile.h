// The compiler's entry point.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/model.h"

namespace camber {

namespace codegen {
struct Schedule;
}

struct CompileOptions {
  ModelOptions model;
  std::vector<std::string> targets = {"host"};  // as the command line spells them
  Precision precision = Precision::Exact;
  bool retargetable = false;     // asks compile_files to embed the ONNX files
  std::optional<size_t> chunks;  // writes the artifact as exactly this many
  std::optional<Path> dump_folder;
  int jobs = 0;  // compilers to run at once; 0 is one for each usable core

  // The target of this machine's best GPU in a family, "cuda" or "opencl". It is asked only for `cuda` and `auto`.
  std::function<std::optional<std::string>(std::string_view family)> present_gpu = [](auto) { return std::nullopt; };

  // For tuning, tests and benchmarks: a micro-kernel to use wherever it can run, and a last word on each schedule.
  std::string preferred_kernel;
  std::function<void(codegen::Schedule&)> revise = [](codegen::Schedule&) {};

  NoteSink note = [](const std::string&) {};
  // Called from one thread at a time.
  std::function<void(std::string_view stage, int done, int total)> progress = [](std::string_view, int, int) {};
};

// The artifact carries the ONNX files in `embedded`, with their external data.
void compile(const Model& model, const Path& artifact, const CompileOptions& options,
             std::span<const Path> embedded = {});

}  // namespace camber
