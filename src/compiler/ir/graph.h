// A model as a list of nodes, each one primitive giving one dense tensor, in an order where sources come first.
//
// A primitive reads its operands through expressions and passes each result through another. So views, prologues and
// epilogues are all the same thing, and fusing is substituting one expression into another.
#pragma once

#include <array>
#include <deque>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/tensor.h"
#include "compiler/ir/demands.h"
#include "compiler/ir/rewrite.h"

namespace camber::ir {

struct Input {};

// Float16 data stays float16 here; the node, and loads from it, are float32.
struct Constant {
  Tensor data;
  bool is_packed = false;  // it is smaller than what the graph expands it to, so nothing is worked out from it early
};

// No operands: the node's `result` is all there is.
struct Map {};

// One operand, whose domain is the node's shape followed by the axes that are reduced.
//
// The last two kinds carry two float32 values, which lie along the node's last axis. The operand does not use that
// axis.
struct Reduce {
  enum class Kind : uint8_t {
    Sum,
    Product,
    Min,
    Max,
    Moments,  // the mean, and the sum of (term - mean)^2
    Softmax,  // the maximum, and the sum of exp(term - maximum)
  };
  Kind kind = Kind::Sum;
};

// The types in which a contraction, which is a convolution or a matmul, works. The float32 values of each operand are
// converted to its type, and the sums back to float32. Integer sums that may pass 2^24, where float32 would round them,
// are wide: the epilogue's accumulator is then int32.
struct Arithmetic {
  DType left = DType::F32;
  DType right = DType::F32;
  DType sums = DType::F32;

  auto operator<=>(const Arithmetic&) const = default;
};

inline constexpr Arithmetic kFloat32Arithmetic = {};
inline constexpr Arithmetic kFloat16Arithmetic = {DType::F16, DType::F16, DType::F32};
inline constexpr Arithmetic kInt16Arithmetic = {DType::I16, DType::I16, DType::I32};

// Float32 operands: input [N, H, W, C] and weights [O, C / groups, KH, KW]. Gives [N, OH, OW, O]. Reads outside the
// input are zero, and the node's shape decides how far they go below and to the right.
struct Convolution {
  std::array<int64_t, 2> strides = {1, 1};
  std::array<int64_t, 2> dilations = {1, 1};
  std::array<int64_t, 2> padding = {0, 0};  // above and to the left, never negative
  int64_t groups = 1;
};

// Float32 operands [batch..., M, K] and [batch..., K, N]. Gives [batch..., M, N].
struct MatMul {};

// One operand of the node's shape. Each result combines the elements along the last axis up to its own, included.
struct Scan {
  Reduce::Kind kind = Reduce::Kind::Sum;
};

// One operand [rows..., N]. Gives [rows..., K], the int64 positions of the first K elements of each row in order.
// Equal elements keep their order, and NaN is greater than any number.
struct Sort {
  bool descending = false;
};

// Three operands: a start of the node's shape, then int64 flat offsets and updates over one domain. In order, each
// update replaces the element at its offset or is combined with it. An offset outside the node does nothing.
struct Scatter {
  std::optional<Reduce::Kind> kind;
};

// Bool operands: candidates [rows, N] and conflicts [rows, N, N]. Gives [rows, N], whether each is kept. In order, a
// candidate j is kept unless `limit` already are, or conflicts[row, i, j] holds for some i that is.
struct Suppress {
  int64_t limit = 0;
};

// One bool operand [rows..., N]. Gives [rows..., K], the int64 positions of the first K elements of each row that hold,
// and -1 where there are fewer.
struct Filter {};

// A loop has no node of its own. These three are maps that give it variables; loops.h finds its body from them.

// Gives a variable its first value, or with no `result` leaves it unset. Until the loop ends, loads from this node read
// the latest value. The loop runs while the variable that `is_condition` holds.
struct Carried {
  int loop = 0;
  bool is_condition = false;
};

// At the end of each trip, writes each result where its one operand, a load from a variable, would read.
struct Update {
  int loop = 0;
};

// Reads a variable once the loop has ended.
struct Final {
  int loop = 0;
};

using Primitive = std::variant<Input, Constant, Map, Reduce, Convolution, MatMul, Scan, Sort, Scatter, Suppress, Filter,
                               Carried, Update, Final>;

// A tensor that is never stored: `value` is its element at each position of `domain`.
struct Operand {
  Sizes domain;
  Expr value;
};

// Only an input or a constant has no elements in every step, and likewise no operand's domain. A node is dense at the
// sizes of the step, at the front of the memory that their bounds would take.
struct Node {
  Primitive primitive;
  DType dtype = DType::F32;
  Sizes shape;
  std::vector<Operand> operands;
  Expr result;            // over the axes of `shape`; absent for an input or a constant
  std::string origin;     // the model's own name for it, for dumps and profiles
  Arithmetic arithmetic;  // of a contraction

  template <class Kind>
  bool is() const {
    return std::holds_alternative<Kind>(primitive);
  }
  template <class Kind>
  const Kind& as() const {
    return std::get<Kind>(primitive);
  }
};

struct Port {
  std::string name;
  NodeId node = -1;
  DType declared_dtype = DType::F32;
};

// An int64 element of the step's free sizes, or of a node that computes a size.
struct StoredSize {
  NodeId node = -1;
  int64_t offset = 0;
};

inline constexpr int kNoLoop = -1;

struct LoopScope {
  int parent = kNoLoop;
  bool is_branch = false;  // it runs at most once, so whatever only it needs is better computed inside it
};

struct Graph {
  std::deque<Node> nodes;  // a deque, so that references survive additions
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<StoredSize> sizes;
  std::vector<LoopScope> loops;

  // While it is being built.
  int open_loop = kNoLoop;
  Demands demands;

  NodeId add(Node node);
  NodeId size() const { return static_cast<NodeId>(nodes.size()); }
  const Node& operator[](NodeId id) const { return nodes[id]; }
  Node& operator[](NodeId id) { return nodes[id]; }
};

inline bool belongs_to_loop(const Node& node) { return node.is<Carried>() || node.is<Update>() || node.is<Final>(); }

// Whether each result is its expression, and no more.
inline bool computes_as_map(const Node& node) { return node.is<Map>() || belongs_to_loop(node); }

// Every symbol in the sizes of its shape, domains and expressions, once.
std::vector<Size::Factor> symbols_of(const Node& node);
bool has_run_time_sizes(const Node& node);

// The distinct nodes that `node` loads from, or that hold its sizes, in a stable order.
std::vector<NodeId> sources_of(const Graph& graph, const Node& node);

// `node` with replace_reads() applied to the loads of all its expressions.
Node replace_loads(Node node, const std::function<Expr(const Expr& load)>& replace);

// `node` with each size that is not a constant replaced.
Node replace_sizes(Node node, const ReplaceSize& replace);

// For each node, those that load from it. An output also has kCaller among them.
inline constexpr NodeId kCaller = -1;
std::vector<std::vector<NodeId>> users_of(const Graph& graph);

}  // namespace camber::ir
