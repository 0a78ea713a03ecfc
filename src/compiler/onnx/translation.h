// The state of one import: the graph so far, and what is known about its values before any run.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "compiler/onnx/index_checks.h"
#include "compiler/onnx/narrow_types.h"
#include "compiler/onnx/shape_values.h"
#include "compiler/onnx/tensors.h"

namespace camber::onnx {

// A float32 tensor as whole numbers, in float32 too, times a scale that broadcasts against them.
struct Scaled {
  enum class Kind : uint8_t { Bytes, Sums, Other };  // 8-bit numbers less their zero point, or their products' sums

  ir::Value whole;
  ir::Value scale;
  Kind kind = Kind::Other;
};

class Translation {
 public:
  Translation(const File& file, ir::Graph& graph)
      : file_(file), graph_(graph), tensors_(file), shape_values_(graph, std::bind_front(&Translation::known, this)) {}

  const File& file() const { return file_; }
  ir::Graph& graph() const { return graph_; }
  ShapeValues& shape_values() { return shape_values_; }

  // The value that a TensorProto holds. A loop or a function may ask many times, and gets the same node.
  ir::Value stored(std::string_view message);
  const SharedBytes& stored_bytes(std::string_view message) const { return stored_.at(message.data()).second; }

  // The value's elements, unless it depends on an input or takes too large a tensor to work out.
  std::optional<Tensor> known(const ir::Value& value);
  bool is_knowable(ir::NodeId id);
  // The same for a value that must be known. The refusal calls it `what`, and names the inputs to bind.
  Tensor require_known(const ir::Value& value, const std::string& what);

  // The narrow type that a value stands for, or null. A view of a marked value has its type.
  const NarrowType* narrow_type_of(ir::Value value) const;
  ir::Value with_type(const ir::Value& value, const NarrowType* type);

  bool is_container(const ir::Value& value) const { return containers.contains(value.id); }

  // Its node says all that there is to know of it.
  bool is_plain(const ir::Value& value) const { return !is_container(value) && narrow_type_of(value) == nullptr; }

  // Counts the steps and nodes that unrolling adds, and refuses too many.
  void count_unrolled(int64_t amount);

  // Counts a way of lowering a loop that failed. Nested loops multiply them.
  void count_attempt();

  int64_t nodes_lowered = 0;
  std::vector<IndexCheck> index_checks;
  std::vector<ir::Demand> size_checks;  // that precede the launches
  // By their tokens, the tensors of each sequence, and nothing for each empty optional; see ops/sequences.h.
  std::unordered_map<ir::NodeId, std::optional<std::vector<ir::Value>>> containers;
  // Float32 nodes that hold the same whole numbers as integer ones, so that quantised layers need not convert.
  std::unordered_map<ir::NodeId, ir::Value> float_twins;
  // What DequantizeLinear gave, and the products of such tensors; see ops/dequantised.h.
  std::unordered_map<ir::NodeId, Scaled> scaled;
  // The positions that each mask selects, so that all its uses have one length.
  std::unordered_map<ir::NodeId, ir::Value> selections;

 private:
  const File& file_;
  ir::Graph& graph_;
  TensorReader tensors_;
  ShapeValues shape_values_;
  std::unordered_map<const char*, std::pair<ir::Value, SharedBytes>> stored_;
  std::unordered_map<ir::NodeId, const NarrowType*> narrow_types_;
  std::vector<bool> knowable_;
  std::unordered_map<ir::NodeId, Tensor> known_;
  int64_t unrolled_ = 0;
  int attempts_ = 0;
};

}  // namespace camber::onnx
