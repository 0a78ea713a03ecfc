// Expressions as C-like statements, one element at a time. The target's prelude supplies the types and functions.
#pragma once

#include <string>
#include <vector>

#include "compiler/emit/source_writer.h"
#include "compiler/ir/graph.h"

namespace camber::codegen {

// Axis k is the variable ik, but for this one, which is `lane`.
inline constexpr int kLaneAxis = ir::kMaxAxes - 1;

// Loads from this source read the lanes of the vector `acc`.
inline constexpr ir::NodeId kAccumulatorLanes = -2;

std::string axis_name(int axis);
std::string_view value_type(DType type);
std::string_view element_type(DType type);  // in memory

// An operation on arguments that are already spelled.
std::string spell(ir::Op op, DType argument_type, const std::vector<std::string>& arguments);

// Whether the operation is a call into the host's libm, one element at a time.
bool is_host_function(ir::Op op, DType type);

// Whether a select is better as a branch: it tests a range, or skips far more work than the test takes.
bool is_branch(const ir::Expr& expr);

class ScalarPrinter {
 public:
  ScalarPrinter(const ir::Graph& graph, SourceWriter& out) : graph_(graph), out_(out) {}
  virtual ~ScalarPrinter() = default;

  // Write the statements that they need, and give text that may stand as a function's argument.
  virtual std::string print(const ir::Expr& expr);
  std::string print(const ir::Index& index);

  // The text is a long, unless it is a constant.
  std::string print_size(const ir::Size& size);
  // Does so for all of a node's sizes at once, so that no loop computes one.
  void declare_sizes(const ir::Node& node);

  // Writes a select as a branch, so that neither side clamps or loads in vain.
  std::string print_branch(const ir::Expr& select, std::string_view type,
                           const std::function<std::string(const ir::Expr&)>& print_side);

  // The kernel's parameter that points at `source`. Names go by first use, so equal kernels have equal source.
  std::string pointer_to(ir::NodeId source);
  const std::vector<ir::NodeId>& sources() const { return sources_; }

  const ir::Graph& graph() const { return graph_; }
  SourceWriter& out() const { return out_; }

 protected:
  // `sum` is the index that the atom is a term of.
  virtual std::string print_atom(const ir::Atom& atom, const ir::Index& sum);
  std::string print_operation(const ir::Expr& expr);

 private:
  std::string print_load(const ir::Expr& read);
  std::string print_symbol(const ir::Symbol& symbol);

  const ir::Graph& graph_;
  SourceWriter& out_;
  std::vector<ir::NodeId> sources_;
};

}  // namespace camber::codegen
