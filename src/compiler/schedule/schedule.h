// How a graph runs on one target, as plain data: which nodes share a launch, over which tiles, with which micro-kernel,
// and where each value lives. Emitters print this, and choose nothing.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "artifact/plan.h"
#include "compiler/ir/graph.h"
#include "compiler/schedule/constant_pool.h"
#include "compiler/target/target.h"

namespace camber::codegen {

struct MicroKernel;

// How a node's work is cut up. A micro-kernel uses the fields that mean something to it.
struct Tiling {
  Shape tile;      // the results that one thread keeps in registers; with matrix instructions, one warp
  ir::Sizes grid;  // the tasks along each axis on a CPU; a block's threads or warps along each on a GPU
  Shape chunk;     // the terms that are loaded together, along each axis of the depth, or the patches and channels

  // On a CPU, where the grid depends on run-time sizes: the tasks that share it, and the most that one band packs.
  ir::Size tasks = 1;
  int64_t band_floats = 0;

  int64_t splits = 1;  // threads or warps that share a tile, and take its chunks in turn
  int64_t unroll = 1;  // chunks whose loads are in flight at once
  int64_t stages = 1;  // slices in shared memory, in use or on their way
  int64_t strip = 0;   // neighbouring threads take so many tiles of a row and then the next row's; 0 is the whole row
  int64_t prefetch_bytes = 0;  // of the next weights, asked for at each term

  bool splits_are_adjacent = false;    // the threads that share a tile are neighbours
  bool crosses_rows = false;           // a tile of pixels may run on into the image's next row
  bool packs_left = false;             // rows of the left operand are computed into scratch, and not read in place
  bool is_planar = false;              // a convolution's packed input has a plane for each channel
  bool widens_once = false;            // the first tile keeps its float16 weights, widened, for the others
  bool finishes_in_registers = false;  // the epilogue is unrolled over the whole tile
  bool prefetches_results = false;     // the epilogue asks for the lines that the next tile's will read and write

  bool operator==(const Tiling&) const = default;
};

// Within a fusion group's own memory, which follows its micro-kernels' scratch: a line buffer on a CPU, and a band in
// shared memory on a GPU.
struct LocalPlace {
  int64_t offset = 0;
  int64_t bytes = 0;
};

struct ScheduledNode {
  ir::NodeId id = -1;
  std::vector<const MicroKernel*> candidates;  // that can read its weights as they are packed
  const MicroKernel* kernel = nullptr;
  Tiling tiling;
  std::optional<LocalPlace> local;   // if it is never stored whole
  std::vector<ir::NodeId> absorbed;  // as in MicroKernel
};

// As kernels::Rows: a line buffer holds rows [held, end), of which those from `first` on are computed now.
struct Rows {
  int64_t held = 0;
  int64_t first = 0;
  int64_t end = 0;

  int64_t count() const { return end - first; }
};

using Round = std::vector<Rows>;  // by node

// Nodes that run a band at a time, so that the values between them stay near the core. Most nodes are alone in theirs.
struct FusionGroup {
  std::vector<ScheduledNode> nodes;  // in order
  int64_t bands = 0;                 // none if its one node is computed whole

  // On a GPU each band has a block. On a CPU each has a round, and each task runs an equal share of the rounds.
  std::vector<Round> rounds;
  std::vector<Round> openings;  // by task: in place of its first round, if it does not follow the task before it

  // In place of rounds, if a step decides the sizes: the most rows in a band. `bands` then counts the tasks.
  int64_t band_rows = 0;

  bool holds(ir::NodeId id) const;
};

struct ScheduledLaunch {
  std::vector<FusionGroup> groups;  // which are independent, and run side by side; one on a CPU
  int64_t threads = 1;              // in a block
  int64_t cores = 1;                // that its tiles are sized to fill
};

using Images = std::map<ir::NodeId, Image>;

struct Schedule {
  Target target;
  std::shared_ptr<const ir::Graph> graph;  // with its weights packed
  std::vector<ScheduledLaunch> launches;   // in the order in which they run
  std::vector<Loop> loops;

  std::vector<Range> places;  // by node, for those that are not local; constants lie in `constants`
  Images images;              // the nodes that kernels take as images
  ConstantPool constants;
  uint64_t arena_bytes = 0;
};

// A GPU's float16 node is followed in the arena by room for it in float32, where only the elements that are too large
// are ever written. This is how far on that shadow starts, or 0 if the node has none.
uint64_t shadow_offset(const Schedule& schedule, ir::NodeId id);

// The distinct nodes outside the group that it reads.
std::vector<ir::NodeId> sources_of(const ir::Graph& graph, const FusionGroup& group);

// For people.
std::string describe(const Schedule& schedule);

}  // namespace camber::codegen
