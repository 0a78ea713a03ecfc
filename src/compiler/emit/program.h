// A schedule as source code and launches, up to the point where a toolchain is needed.
#pragma once

#include "compiler/emit/source_file.h"
#include "compiler/schedule/schedule.h"

namespace camber::codegen {

struct Program {
  std::vector<Kernel> kernels;
  std::vector<Launch> launches;  // one for each of the schedule's
  std::vector<SourceFile> sources;

  // Adds a launch, and its kernel unless one has that symbol already, which the result says.
  bool add(Launch launch, const Kernel& kernel);

 private:
  std::map<std::string, uint32_t> numbers_;
};

// For profiles. Work that depends on run-time sizes is not counted.
std::string label_of(const ir::Graph& graph, const FusionGroup& group);
uint64_t flops_of(const ir::Graph& graph, const FusionGroup& group);

}  // namespace camber::codegen
