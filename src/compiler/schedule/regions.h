// Groups of nodes that run band by band, so that the tensors between them never leave the cache.
//
// A node's rows are the positions along its first axis that has several. A task walks down a share of the last node's
// rows in a few steps. At each step, every other member computes just the rows that its users are about to read, and
// keeps those that they will read again. Which rows those are follows from the loads' indices, so windows, strides,
// pools, resizes and softmax need no rules of their own.
//
// A thread that runs neighbouring tasks just keeps walking. Only a task that starts afresh computes anything twice.
#pragma once

#include <vector>

#include "compiler/ir/graph.h"

namespace camber::codegen {

// As kernels::Rows.
struct Rows {
  int64_t held = 0;
  int64_t first = 0;
  int64_t end = 0;

  int64_t count() const { return end - first; }  // that are computed
};

using Step = std::vector<Rows>;  // by member

struct Region {
  std::vector<ir::NodeId> members;  // in order; nothing outside reads any but the last
  int64_t tasks = 1;
  std::vector<Step> steps;     // empty for a node on its own
  std::vector<Step> openings;  // by task: in place of its first step, if it starts afresh

  ir::NodeId result() const { return members.back(); }
};

int row_axis(const ir::Node& node);
int64_t row_size(const ir::Node& node);  // in elements

// Whether a member holds rows from one step to the next.
bool keeps_rows(const Region& region, size_t member);

// Every computed node in exactly one region, in an order in which they can run. Weights must be packed.
std::vector<Region> find_regions(const ir::Graph& graph);

// The nodes outside the region that it reads.
std::vector<ir::NodeId> sources_of(const ir::Graph& graph, const Region& region);

}  // namespace camber::codegen
