// A basic block's launches as one CUDA graph, whose buffers may move between steps.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "runtime/cuda/stream.h"
#include "runtime/dependencies.h"

namespace camber::cuda {

// A kernel's 64-bit parameter: `offset` more than one of a table of addresses, which each step supplies.
struct Argument {
  size_t base = 0;
  uint64_t offset = 0;
};
using Bases = std::span<const Address>;

struct Call {
  KernelNode node;  // without its parameters
  std::vector<Argument> arguments;
};

// A programmatic edge lets a kernel start early, so the kernel itself must wait for those before it.
enum class Edges : uint8_t { Plain, Programmatic };

// `stream` and `calls` must outlive it, and the stream's context must be current whenever it is used.
class Graph {
 public:
  Graph(const Stream& stream, std::span<const Call> calls, Bases bases, const Dependencies& dependencies, Edges edges);

  // The calls one after another, with an event before the first and after each.
  Graph(const Stream& stream, std::span<const Call> calls, Bases bases, std::span<const Event> events);

  // Patches the nodes whose arguments have moved.
  void bind(Bases bases);
  void launch() const { driver().launch_graph(executable_->get(), stream_.get()); }

 private:
  Graph(const Stream& stream, std::span<const Call> calls, Bases bases);

  KernelNode node_for(const Call& call, Bases bases);  // valid until the next call
  NodeHandle add_call(const Call& call, std::span<const NodeHandle> earlier);
  void instantiate();

  const Stream& stream_;
  std::span<const Call> calls_;
  Owned<GraphHandle, &Driver::destroy_graph> graph_;  // a patch names a node of this
  std::optional<Owned<GraphExecHandle, &Driver::destroy_graph_exec>> executable_;
  std::vector<NodeHandle> nodes_;
  std::vector<Address> bound_;
  bool is_half_patched_ = false;
  std::vector<Address> values_;
  std::vector<void*> pointers_;  // to `values_`
};

}  // namespace camber::cuda
