#include "compiler/onnx/narrow_weights.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "compiler/onnx/ops/common.h"

namespace camber::onnx {
namespace {

// Smaller tensors, such as biases and scales, are worth more as plain constants.
constexpr int64_t kLeastPacked = 4096;

uint32_t pattern_at(const SharedBytes& bytes, int bits, int64_t offset) {
  return std::to_integer<uint32_t>(bytes.data()[offset * bits / 8]) >> (offset * bits % 8) & ((1U << bits) - 1);
}

template <class T, class Number>
Tensor tabulated(DType dtype, const Shape& shape, const Number& number) {
  std::vector<T> elements(element_count(shape));
  for (int64_t offset = 0; offset < std::ssize(elements); ++offset) elements[offset] = static_cast<T>(number(offset));
  return Tensor::of(dtype, shape, std::move(elements));
}

// Float16 holds bfloat16's numbers exactly over 32 powers of two. A scale moves those to where the weights lie, and a
// contraction later takes it into its epilogue. Weights that span more are stored in float32.
Value from_bfloat16(ir::Graph& graph, const Tensor& patterns) {
  constexpr int kGreatestHalfExponent = 15;
  constexpr int kLongestShift = 40;  // which leaves the scaled sums far from overflow
  const auto number = [&](int64_t i) { return std::bit_cast<float>(uint32_t{patterns.stored_at<uint16_t>(i)} << 16); };
  const int64_t size = patterns.size();
  const auto halves_times = [&](double factor) -> std::optional<Tensor> {
    std::vector<Half> halves(size);
    for (int64_t i = 0; i < size; ++i) {
      halves[i] = Half(number(i) * factor);
      if (static_cast<double>(halves[i]) != number(i) * factor) return std::nullopt;
    }
    return Tensor::of(DType::F16, patterns.shape(), std::move(halves));
  };
  if (size >= kLeastPacked) {
    if (std::optional<Tensor> halves = halves_times(1)) return ir::constant(graph, *std::move(halves));
    float largest = std::ldexp(1.0F, kGreatestHalfExponent - kLongestShift);
    for (int64_t i = 0; i < size; ++i) largest = std::max(largest, std::isfinite(number(i)) ? std::abs(number(i)) : 0);
    const double factor = std::ldexp(1, kGreatestHalfExponent - std::ilogb(largest));
    if (std::optional<Tensor> halves = halves_times(factor)) {
      return each(packed_constant(graph, *std::move(halves)), [&](const Expr& half) { return half * (1 / factor); });
    }
  }
  return ir::constant(graph, tabulated<float>(DType::F32, patterns.shape(), number));
}

Tensor expanded(const NarrowType& type, const Shape& shape, const SharedBytes& bytes) {
  const auto number = [&](int64_t offset) { return type.number_for(pattern_at(bytes, type.bits, offset)); };
  return is_float(type.held_in) ? tabulated<float>(type.held_in, shape, number)
                                : tabulated<int8_t>(type.held_in, shape, number);
}

// The first part of the tensor goes to the lowest field of each byte, the next part to the next field, and so on.
// Neighbours then expand alike, as the lanes of a vector must. Signed integers are counted from their least.
Tensor in_planes(const NarrowType& type, int64_t size, const SharedBytes& bytes) {
  if (type.bits == 8) return {DType::U8, {size}, bytes};
  const auto sign = static_cast<uint32_t>(type.held_in == DType::I8 ? -type.least_integer() : 0);
  const auto length = static_cast<int64_t>(bytes.size());
  std::vector<uint8_t> planes(length);
  for (int64_t first = 0, shift = 0; first < size; first += length, shift += type.bits) {
    for (int64_t i = 0; i < std::min(length, size - first); ++i) {
      planes[i] |= (pattern_at(bytes, type.bits, first + i) ^ sign) << shift;
    }
  }
  return Tensor::of(DType::U8, {length}, std::move(planes));
}

Value from_planes(Translation& translation, const NarrowType& type, const Shape& shape, const SharedBytes& bytes) {
  ir::Graph& graph = translation.graph();
  const auto length = static_cast<int64_t>(bytes.size());
  const Value planes = packed_constant(graph, in_planes(type, element_count(shape), bytes));
  const auto pattern = [&](const Indices& at) {
    const Index offset = flatten(at, shape);
    return type.bits == 8 ? planes.at({offset}) : bit_field(planes.at({offset % length}), type.bits, offset / length);
  };
  if (is_float(type.held_in)) {
    const int64_t count = int64_t{1} << type.bits;
    const auto number = [&](int64_t i) { return type.number_for(static_cast<uint32_t>(i)); };
    const Value table = ir::constant(graph, tabulated<float>(DType::F32, {count}, number));
    return ir::map(graph, shape, DType::F32,
                   [&](const Indices& at) { return table.at({lookup(cast(pattern(at), DType::U8), count)}); });
  }
  const Value whole =
      ir::map(graph, shape, DType::F32, [&](const Indices& at) { return pattern(at) + type.least_integer(); });
  const Value integers = cast(whole, type.held_in);
  translation.float_twins[integers.id] = whole;
  return integers;
}

}  // namespace

Value narrow_weights(Translation& translation, const NarrowType& type, const Shape& shape, const SharedBytes& bytes) {
  if (type.code == kBfloat16) return from_bfloat16(translation.graph(), {DType::U16, shape, bytes});
  if (element_count(shape) >= kLeastPacked) return from_planes(translation, type, shape, bytes);
  return ir::constant(translation.graph(), expanded(type, shape, bytes));
}

Value packed_constant(ir::Graph& graph, Tensor data) {
  const Value value = ir::constant(graph, std::move(data));
  std::get<ir::Constant>(graph[value.id].primitive).is_packed = true;
  return value;
}

// In floats, for which every target has vector instructions.
Expr bit_field(const Expr& byte, int bits, const Index& place) {
  if (bits == 8) return cast(byte, DType::F32);
  Expr factor = ir::literal(DType::F32, 1);
  for (int i = 1; i < 8 / bits; ++i) {
    factor = select(binary(Op::Equal, position(place), i), ir::literal(DType::F32, std::ldexp(1, -i * bits)), factor);
  }
  const Expr shifted = unary(Op::Floor, cast(byte, DType::F32) * factor);
  return shifted - unary(Op::Floor, shifted * std::ldexp(1, -bits)) * std::ldexp(1, bits);
}

}  // namespace camber::onnx
