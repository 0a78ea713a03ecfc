#include "tools/verify/onnx/input_draws.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "compiler/ir/loops.h"
#include "io/arrays/convert.h"
#include "tools/tensors.h"

namespace camber {
namespace {

using namespace ir;

constexpr size_t kMostTraces = 16;
constexpr double kLargestTested = 127;  // which every type holds

// Factors that turn a mask into what hides an element from a softmax. BERT's is the lesser. Plain data may be scaled as
// much, so a float that is only multiplied takes the greater.
constexpr double kHidingFactor = 1e4;
constexpr double kSureHidingFactor = 1e9;

// A value that is `scale` times an element of an input, plus `offset`.
struct Trace {
  NodeId input = -1;
  double scale = 1;
  double offset = 0;

  bool operator==(const Trace&) const = default;
};

struct Value {
  std::vector<Trace> traces;  // several, where a select chooses
  std::optional<double> constant;
};

Value transformed(Value value, double factor, double addend) {
  for (Trace& trace : value.traces) trace = {trace.input, trace.scale * factor, trace.offset * factor + addend};
  if (value.constant) value.constant = *value.constant * factor + addend;
  return value;
}

Value either(const Value& a, const Value& b) {
  Value both = {a.traces};
  for (const Trace& trace : b.traces) {
    if (both.traces.size() < kMostTraces && std::ranges::count(both.traces, trace) == 0) both.traces.push_back(trace);
  }
  return both;
}

// Follows the inputs through views, casts and arithmetic with constants, to where they are used.
class UseFinder {
 public:
  explicit UseFinder(const Graph& graph) : graph_(graph), nodes_(graph.size()) {
    for (const NodeId id : execution_of(graph).order) {
      const Node& node = graph[id];
      if (node.is<Input>()) nodes_[id].traces = {{id}};
      if (node.is<Constant>() && node.as<Constant>().data.size() == 1) {
        nodes_[id].constant = node.as<Constant>().data.to_doubles().front();
      }
      for (const Operand& operand : node.operands) follow(operand.value);
      if (!node.result) continue;
      const Value result = follow(node.result);
      if (node.is<Map>()) nodes_[id] = result;
    }
  }

  InputUse use_of(NodeId input) { return uses_[input]; }

 private:
  Value follow(const Expr& expr) {
    parts_.clear();
    for (const Expr& part : parts_of(expr)) {
      for_each_atom(part->index, [&](const Atom& atom) {
        if (atom.kind == Atom::Kind::Lookup) note_lookup(parts_[atom.value->fingerprint], atom.size.range().min);
      });
      parts_[part->fingerprint] = value_of(part);
    }
    return parts_[expr->fingerprint];
  }

  Value value_of(const Expr& part) {
    const auto argument = [&](int index) -> const Value& { return parts_[part->arguments[index]->fingerprint]; };
    switch (part->op) {
      case Op::Literal: return {{}, std::visit([](auto number) { return static_cast<double>(number); }, part->literal)};
      case Op::Load: return nodes_[part->source];
      case Op::Select: return either(argument(1), argument(2));
      case Op::Neg: return transformed(argument(0), -1, 0);
      case Op::Cast:
        if (part->dtype != DType::Bool) return argument(0);
        note_test(argument(0), 0);
        return {};
      default: return part->arguments.size() == 2 ? with_constant(part->op, argument(0), argument(1)) : Value();
    }
  }

  Value with_constant(Op op, const Value& a, const Value& b) {
    const std::optional<double> constant = b.constant ? b.constant : a.constant;
    if (!constant) return {};
    const Value& other = b.constant ? a : b;
    switch (op) {
      case Op::Add: return transformed(other, 1, *constant);
      case Op::Sub: return b.constant ? transformed(a, 1, -*constant) : transformed(b, -1, *constant);
      case Op::Min:
      case Op::Max: return {other.traces};
      case Op::Mul: {
        Value product = transformed(other, *constant, 0);
        note_product(product);
        return product;
      }
      case Op::Equal: note_test(other, *constant); return {};
      default: return {};
    }
  }

  void note_lookup(const Value& index, int64_t extent) {
    for (const auto& [input, scale, offset] : index.traces) {
      const DType dtype = graph_[input].dtype;
      if (scale != 1 || !is_integer(dtype) || !(std::abs(offset) < 0x1p31)) continue;
      const int bits = std::min(8 * static_cast<int>(size_of(dtype)) - (is_unsigned(dtype) ? 0 : 1), 31);
      Interval fitting = uses_[input].indices.value_or(Interval{0, (int64_t{1} << bits) - 1});
      fitting.min = std::max(fitting.min, -static_cast<int64_t>(offset));
      fitting.max = std::min(fitting.max, extent - 1 - static_cast<int64_t>(offset));
      // None fits on the path that only negative indices take.
      if (fitting.min <= fitting.max) uses_[input].indices = fitting;
    }
  }

  void note_test(const Value& value, double wanted) {
    for (const auto& [input, scale, offset] : value.traces) {
      const double root = (wanted - offset) / scale;
      if (root >= 0 && root <= kLargestTested && root == std::floor(root)) {
        uses_[input].tested.insert(static_cast<int>(root));
      }
    }
  }

  void note_product(const Value& product) {
    for (const auto& [input, scale, offset] : product.traces) {
      if (scale >= kHidingFactor && offset == -scale) uses_[input].unmasked = 1;
      const double factor = is_float(graph_[input].dtype) ? kSureHidingFactor : kHidingFactor;
      if (scale <= -factor && offset == 0) uses_[input].unmasked = 0;
    }
  }

  const Graph& graph_;
  std::vector<Value> nodes_;
  std::map<Fingerprint, Value> parts_;  // of the expression being followed
  std::map<NodeId, InputUse> uses_;
};

// Half the elements take a value that matters. Each row has both kinds, since a row that is all hidden gives NaN.
Tensor suited(const Tensor& plain, const InputUse& use, bool starts_with_tested, std::mt19937_64& generator) {
  if (plain.dtype() == DType::Bool || (!use.indices && !use.unmasked && use.tested.empty())) return plain;
  std::vector<double> values = plain.to_doubles();
  const size_t row = plain.shape().empty() ? 1 : plain.shape().back();
  for (size_t index = 0; index < values.size(); ++index) {
    const auto is_chosen = [&](bool first) {
      if (row > 1 && index % row == 0) return first;
      return row > 1 && index % row == row - 1 ? !first : generator() % 2 == 0;
    };
    if (use.indices) {
      const auto count = static_cast<uint64_t>(use.indices->max - use.indices->min + 1);
      values[index] = static_cast<double>(use.indices->min + generator() % count);
    } else if (use.unmasked) {
      values[index] = is_chosen(true) ? *use.unmasked : 1 - *use.unmasked;
    } else if (is_chosen(starts_with_tested)) {
      values[index] = *std::next(use.tested.begin(), static_cast<ptrdiff_t>(generator() % use.tested.size()));
    }
  }
  const Tensor drawn = is_float(plain.dtype())
                           ? Tensor::of(DType::F64, plain.shape(), std::move(values))
                           : Tensor::of(DType::I64, plain.shape(), std::vector<int64_t>(values.begin(), values.end()));
  return convert_elements(drawn, plain.dtype());
}

}  // namespace

InputDraws::InputDraws(const Model& model) : interface_(model.interface()) {
  UseFinder finder(model.graph);
  for (const Port& port : model.graph.inputs) uses_[port.name] = finder.use_of(port.node);
}

std::vector<Tensor> InputDraws::for_step(int seed, int step) const {
  const uint64_t number = static_cast<uint64_t>(seed) * kMostSteps + step;
  std::vector<Tensor> inputs = random_inputs(interface_, number, seed % 2 == 1);
  std::mt19937_64 generator(~number);
  for (size_t index = 0; index < inputs.size(); ++index) {
    inputs[index] = suited(inputs[index], uses_.at(interface_.inputs[index].name), seed % 2 == 0, generator);
  }
  return inputs;
}

}  // namespace camber
