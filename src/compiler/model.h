// What the compiler takes: one graph that knows no target, and what callers see of it.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "artifact/plan.h"
#include "base/files.h"
#include "compiler/ir/graph.h"

namespace camber {

// Receives what the user should know but need not act on.
using NoteSink = std::function<void(const std::string& note)>;

// An input that takes, at each step, what an output held at the step before.
struct StateLink {
  std::string input;
  std::string output;
};

// The name, which ONNX gives to nothing, of a last output that is the step's report; see written_outputs().
inline constexpr const char* kReportPort = "";

// Likewise of a last input that holds the free sizes; see read_inputs(). They are the graph's first stored sizes.
inline constexpr const char* kSizesPort = "";

// A node of the ONNX file, and where the graph computes its results.
struct SourceNode {
  std::string description;
  std::vector<ir::Port> values;
};

struct Model {
  ir::Graph graph;  // its ports include both ends of each state
  std::vector<StateLink> states;
  Properties metadata;
  std::vector<OutputSlice> output_slices;
  Pipeline pipeline = Pipeline::None;
  std::vector<std::string> index_checks;  // as in Interface
  std::vector<ir::Demand> size_checks;
  std::vector<ir::Size> free_sizes;
  std::vector<ir::Size> reported_sizes;  // at the front of the report
  std::vector<Source> sources;
  std::vector<SourceNode> source_nodes;  // in the order of their fingerprints; empty once files are composed

  // What callers see: the graph's ports in order, with the states apart.
  Interface interface() const;

  // Rejects a link whose ends are absent, unlike or taken.
  void add_state(const StateLink& link);
};

}  // namespace camber
