#include "compiler/backends/cuda/bytes.h"

#include <algorithm>

#include "compiler/backends/gpu/mma_writer.h"
#include "compiler/ir/access.h"
#include "compiler/ir/evaluate.h"
#include "compiler/ir/quantised.h"
#include "compiler/schedule/packing.h"

namespace camber::codegen::gpu {
namespace {

using namespace ir;

Tensor evaluated(const Graph& graph, const Sizes& shape, const Expr& element) {
  return evaluate_constant(graph, {.primitive = Map{}, .dtype = element->dtype, .shape = shape, .result = element});
}

class ByteWriter : public MmaWriter {
 public:
  ByteWriter(const Site& site, NodeOutput& output)
      : MmaWriter(site, output), left_(as_shifted_bytes(site.node.operands[0].value).value()) {}

 private:
  // The stored byte, or 0 in the padding.
  Expr operand_of(const Expr& factor, bool is_left) override {
    const auto stored = [&](const auto& self, const Expr& part) -> Expr {
      const Expr nothing = literal(is_left ? left_.bytes->dtype : DType::I8, 0);
      if (is_range_select(part)) return select(part->arguments[0], self(self, Expr(part->arguments[1])), nothing);
      return part->op == Op::Literal ? nothing : as_shifted_bytes(part).value().bytes;
    };
    return printer_.prepared(stored(stored, factor));
  }

  // The zero point in the padding, and 0 elsewhere.
  Expr padding_of(const Expr& factor) const {
    const Expr zero = cast(left_.zero, left_.bytes->dtype);
    if (is_range_select(factor)) return select(factor->arguments[0], padding_of(Expr(factor->arguments[1])), zero);
    return factor->op == Op::Literal ? zero : literal(zero->dtype, 0);
  }

  std::string word_of(std::span<const Element> elements, bool is_left) override {
    const auto word = [&](const auto& byte) {
      return formatted("four({})",
                       joined(elements, ", ", [&](const Element& each) { return printer_.print(byte(each)); }));
    };
    std::string stored = word([](const Element& each) { return each.operand; });
    if (!is_left || left_.zero == literal(DType::F32, 0)) return stored;
    return stored + " | " + word([&](const Element& each) { return padding_of(each.factor); });
  }

  std::string instruction() const override {
    return formatted("multiply_byte_tiles<{}>", left_.bytes->dtype == DType::I8);
  }

  ShiftedBytes left_;
};

}  // namespace

bool suits_byte_mma(const Graph& graph, const Node& node) {
  const auto& [domain, weights] = node.operands[1];
  const MatMulOf<int64_t> sizes = typical_sizes_of(node);
  if (sizes.columns < 8 || sizes.depth < 16 || sizes_of(node).batch != 1 || !domain.is_constant() ||
      weights->op == Op::Literal || !loads_only_constants(graph, weights) || !as_shifted_bytes(node.operands[0].value))
    return false;
  const Tensor misfits = evaluated(graph, domain, apply(Op::Or, {weights < -128, 127 < weights}));
  return misfits.bytes().text().find('\1') == std::string_view::npos;
}

void pack_bytes(Packer& packer, Node& node) {
  Operand& weights = node.operands[1];
  const int64_t columns = sizes_of(node).columns;
  const int64_t depth = sizes_of(node).depth;
  weights.value = cast(weights.value, DType::I8);
  pack_depth_inside(packer, node);
  const Tensor& packed = packer.graph()[weights.value->source].as<Constant>().data;
  weights.value = cast(weights.value, DType::F32);

  Expr sums = accumulator(DType::I32);
  if (const Expr zero = as_shifted_bytes(node.operands[0].value).value().zero; zero != literal(DType::F32, 0)) {
    std::vector<int32_t> totals(columns);
    for (int64_t offset = 0; offset < columns * depth; ++offset)
      totals[offset / depth] += packed.stored_at<int8_t>(offset);
    const NodeId stored = packer.add(Tensor::of(DType::I32, {columns}, std::move(totals)));
    sums = sums - load(stored, DType::I32, axes_of(node.shape).back()) * cast(zero, DType::I32);
  }
  take_integer_sums(node, sums);
}

NodeNeeds write_byte_mma(const Site& site, NodeOutput& output) { return ByteWriter(site, output).write(); }

}  // namespace camber::codegen::gpu
