// com.microsoft's operators on weights of a few bits, which have a scale for each block.
#include <cmath>

#include "compiler/onnx/narrow_weights.h"
#include "compiler/onnx/ops/quantisation.h"

namespace camber::onnx {
namespace {

int bits_of(Call& call) {
  const int64_t bits = call.integer("bits", 4);
  if (bits != 2 && bits != 4 && bits != 8) reject("weights of {} bits are not supported", bits);
  return static_cast<int>(bits);
}

// The first `count` fields of the bytes along an axis, in float32.
Value unpacked(const Value& bytes, int axis, int bits, int64_t count) {
  if (bytes.dtype() != DType::U8) reject("packed weights must be uint8, not {}", name_of(bytes.dtype()));
  const int64_t per_byte = 8 / bits;
  if (bytes.shape()[axis] < divide_up(count, per_byte)) {
    reject("{} holds fewer than {} values of {} bits", to_string(bytes.shape()), count, bits);
  }
  Shape shape = bytes.shape();
  shape[axis] = count;
  return ir::map(*bytes.graph, shape, DType::F32, [&](Indices at) {
    const Index place = at[axis] % per_byte;
    at[axis] = at[axis] / per_byte;
    return bit_field(bytes.at(at), bits, place);
  });
}

// `x` as a matrix of `rows`, transposed. A stored one is rearranged now, so that the kernel that expands the weights
// reads along their columns.
Value transposed(const Value& x, int64_t rows, int64_t columns) {
  const Value view = transpose(reshape(x, {rows, columns}), {1, 0});
  const ir::Node& node = (*x.graph)[x.id];
  if (!node.is<ir::Constant>()) return view;
  const Tensor& data = node.as<ir::Constant>().data;
  return with_storage_type(data.dtype(), [&]<class T>(T) {
    std::vector<T> elements(data.size());
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t i = 0; i < columns; ++i) elements[i * rows + row] = data.stored_at<T>(row * columns + i);
    }
    return packed_constant(*x.graph, Tensor::of(data.dtype(), {columns, rows}, std::move(elements)));
  });
}

// The middle of the range stands for zero, unless the node says otherwise.
Value middle_of(Call& call, int bits, const Shape& shape) {
  return filled(call.graph(), shape, ir::literal(DType::F32, std::ldexp(1, bits - 1)));
}

Results matmul_n_bits(Call& call) {
  call.ignore({"accuracy_level"});  // the least precision that will do
  if (call.integer("weight_prepacked", 0) != 0) reject("weights that are packed for one kind of GPU are not supported");
  const int bits = bits_of(call);
  const int64_t depth = call.integer("K");
  const int64_t columns = call.integer("N");
  const int64_t block = call.integer("block_size");
  if (depth < 1 || columns < 1 || block < 1 || block % 8 != 0) reject("K, N or block_size is out of range");
  const int64_t blocks = (depth - 1) / block + 1;

  const Value bytes = transposed(call.input(1), columns, checked_multiply(blocks, block / 8 * bits));
  const Value scales = transposed(require_float(call.input(2)), columns, blocks);
  Value zeros = middle_of(call, bits, scales.shape());
  if (const std::optional<Value> given = call.optional_input(3)) {
    zeros = is_float(given->dtype())
                ? transposed(*given, columns, blocks)
                : unpacked(transposed(*given, columns, divide_up(blocks * bits, 8)), 0, bits, blocks);
  }
  std::optional<Value> groups;
  if (call.has_input(4))
    groups = slice(reshape(call.checked(call.input(4), {0, blocks - 1}), {call.input(4).size()}), 0, 0, depth);

  const Value levels = unpacked(bytes, 0, bits, depth);
  const Value weights = ir::map(call.graph(), levels.shape(), DType::F32, [&](const Indices& at) {
    const Indices own = {groups ? lookup(groups->at({at[0]}), blocks) : at[0] / block, at[1]};
    return (levels.at(at) - zeros.at(own)) * scales.at(own);
  });
  const Value y = multiply(call.input(0), weights);
  return call.has_input(5) ? each(Op::Add, y, call.input(5)) : y;
}

// Rows are gathered before they are expanded.
Results gather_block_quantised(Call& call) {
  const Value data = call.input(0);
  require_rank(data, 1);
  const int gathered = resolve_axis(call.integer("gather_axis", 0), data.rank());
  const int blocked = resolve_axis(call.integer("quantize_axis", 1), data.rank());
  const int64_t block = call.integer("block_size", 128);
  const int bits = bits_of(call);
  const int last = data.rank() - 1;
  const bool is_in_bytes = call.translation().narrow_type_of(data) == nullptr;
  if (is_in_bytes && blocked != last) reject("uint8 data must be quantised along its last axis");

  const Value scales = cast(require_float(call.input(2)), DType::F32);
  require_rank(scales, data.rank());
  const auto levels_of = [&](const Value& x, int64_t count) {
    require_rank(x, data.rank());
    return is_in_bytes ? unpacked(x, last, bits, count) : in_float32(call, x);
  };
  Value stored = data;
  if (const ir::Node& node = call.graph()[data.id]; is_in_bytes && node.is<ir::Constant>()) {
    stored = packed_constant(call.graph(), node.as<ir::Constant>().data);
  }
  const Value levels = levels_of(stored, data.shape()[last] * (8 / bits));
  Value zeros = filled(call.graph(), scales.shape(), ir::literal(DType::F32, 0));
  if (is_in_bytes) zeros = middle_of(call, bits, scales.shape());
  if (call.has_input(3)) zeros = levels_of(call.input(3), scales.shape().back());

  const auto rows_of = [&](const Value& x) { return gather_axis(call, x, call.input(1), gathered); };
  if (block < 1) reject("the block size {} is not supported", block);
  const Value centred = each(Op::Sub, rows_of(levels), rows_of(spread(zeros, levels, blocked, block)));
  return each(Op::Mul, centred, rows_of(spread(scales, levels, blocked, block)));
}

}  // namespace

Operators block_quantised_operators() {
  return {{"GatherBlockQuantized", gather_block_quantised, kMicrosoft}, {"MatMulNBits", matmul_n_bits, kMicrosoft}};
}

}  // namespace camber::onnx
