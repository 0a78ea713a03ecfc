// From a graph and a target to a schedule.
#pragma once

#include "compiler/model.h"
#include "compiler/schedule/micro_kernel.h"

namespace camber::codegen {

// One serves all the targets of a back end, so that those which pack their weights alike do so once.
class Scheduler {
 public:
  // A micro-kernel named `preferred` computes every node that it can, whatever its cost.
  Scheduler(ir::Graph graph, std::vector<StateLink> states, MicroKernels table, std::string preferred = {});

  Schedule schedule(const Target& target, Precision precision);

 private:
  // What a node's candidates have in common, and what the graph must be rewritten for.
  using Format = std::tuple<decltype(MicroKernel::pack), ir::Arithmetic, Precision, decltype(MicroKernel::absorbs)>;

  struct Packed {
    std::vector<Format> formats;  // by node of the graph as given
    ir::Graph graph;
    std::vector<ir::NodeId> new_ids;
  };

  ScheduledNode alone(const Schedule& schedule, ir::NodeId id, MicroKernels candidates) const;
  void arrange(Schedule& schedule, const std::vector<MicroKernels>& candidates, Precision precision) const;
  const Packed& packed_for(const std::vector<Format>& formats);

  std::shared_ptr<const ir::Graph> graph_;
  std::vector<StateLink> states_;
  MicroKernels table_;
  std::string preferred_;
  std::vector<Packed> packed_;
};

}  // namespace camber::codegen
