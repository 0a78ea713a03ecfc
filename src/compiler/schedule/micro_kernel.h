// A row of the table of micro-kernels. The scheduler, the randomised tests and the kernel benchmark all read the table.
#pragma once

#include <limits>
#include <string_view>

#include "compiler/schedule/loop_form.h"
#include "compiler/schedule/schedule.h"

namespace camber::codegen {

using Operations = uint32_t;

inline constexpr Operations kMap = 1 << 0;
inline constexpr Operations kReduce = 1 << 1;
inline constexpr Operations kMatMul = 1 << 2;
inline constexpr Operations kDenseConvolution = 1 << 3;
inline constexpr Operations kGroupedConvolution = 1 << 4;
inline constexpr Operations kDepthwiseConvolution = 1 << 5;
inline constexpr Operations kScan = 1 << 6;
inline constexpr Operations kSort = 1 << 7;
inline constexpr Operations kScatter = 1 << 8;
inline constexpr Operations kSuppress = 1 << 9;
inline constexpr Operations kFilter = 1 << 10;

Operations operation_of(const ir::Node& node);

// A node at its place in a schedule.
struct Site {
  Site(const Schedule& whole, const ScheduledLaunch& in_launch, const FusionGroup& in_group, const ScheduledNode& own);

  const Schedule& schedule;
  const ScheduledLaunch& launch;
  const FusionGroup& group;
  const ScheduledNode& scheduled;
  const ir::Graph& graph;
  const ir::Node& node;
  const Target& target;
  const Tiling& tiling;

  // What a GPU's blocks compute of the node: all of it, or in a fusion group one band each, with local offsets.
  const LoopForm& form() const;

 private:
  mutable std::optional<LoopForm> form_;
};

class Packer;

// The cost of a micro-kernel that cannot compute a node.
inline constexpr double kNever = std::numeric_limits<double>::infinity();

struct MicroKernel {
  std::string_view name;
  Operations operations = 0;

  // Float32 serves every node whose sums are not wide. Other types serve the nodes that name them, or, if the row is
  // `fast`, round float32 ones. Bytes serve the int16 nodes that the row accepts.
  ir::Arithmetic arithmetic;
  Precision precision = Precision::Exact;
  Features needs = 0;

  bool fuses = false;  // it can compute any band of a node by itself
  bool loops_over_barriers = false;

  // What else it demands of a node as the graph has it, such as constant weights; and how it wants those packed.
  bool (*accepts)(const ir::Graph&, const ir::Node&) = nullptr;
  void (*pack)(Packer&, ir::Node&) = nullptr;

  // The producers that it computes itself, in registers, so that they get no micro-kernel and no memory.
  std::vector<ir::NodeId> (*absorbs)(const ir::Graph&, const ir::Node&) = nullptr;

  // The time of a term, if a plain float32 kernel takes 1. The cheapest row wins, and of equals the first.
  double (*cost)(const Site&) = [](const Site&) { return 1.0; };

  // The tilings that it takes, best first. The tuner tries those after the first.
  std::vector<Tiling> (*tilings)(const Site&) = [](const Site&) { return std::vector<Tiling>(1); };

  // Into how many parts to split a contraction's depth first, as depth_split.h does, if that beats every candidate.
  int64_t (*depth_parts)(const Site&) = nullptr;
};

// A back end's rows also say how each is printed.
template <class Writer>
struct MicroKernelRow : MicroKernel {
  Writer* write = nullptr;

  static Writer* writer_of(const Site& site) {
    return static_cast<const MicroKernelRow*>(site.scheduled.kernel)->write;
  }
};

using MicroKernels = std::vector<const MicroKernel*>;

template <class Rows>
MicroKernels pointers_to(const Rows& rows) {
  MicroKernels pointers;
  for (const MicroKernel& row : rows) pointers.push_back(&row);
  return pointers;
}

}  // namespace camber::codegen
