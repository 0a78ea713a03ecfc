#include "compiler/onnx/ops/fourier.h"

#include <bit>
#include <complex>
#include <numbers>

namespace camber::onnx {
namespace {

using Complex = std::complex<double>;

// Up to here one product is quicker than two with the rotation between them.
constexpr int64_t kLongestDirect = 128;

// exp(2 pi i * steps / period), exact on the axes.
Complex root_of_unity(int64_t steps, int64_t period) {
  const int64_t quarters = (steps % period + period) % period * 4;
  Complex root =
      std::polar(1.0, std::numbers::pi / 2 * static_cast<double>(quarters % period) / static_cast<double>(period));
  for (int64_t turn = 0; turn < quarters / period; ++turn) root = {-root.imag(), root.real()};
  return root;
}

Value table_like(const Value& x, const Shape& shape, std::vector<double> numbers) {
  if (x.dtype() == DType::F64) return ir::constant(*x.graph, Tensor::of(DType::F64, shape, std::move(numbers)));
  return ir::constant(*x.graph, Tensor::of(DType::F32, shape, std::vector<float>(numbers.begin(), numbers.end())));
}

// [2, count]: the real parts, and then the imaginary ones.
Value complex_table(const Value& like, int64_t count, const std::function<Complex(int64_t)>& number) {
  std::vector<double> parts(2 * count);
  for (int64_t i = 0; i < count; ++i) {
    const Complex z = number(i);
    parts[i] = z.real();
    parts[count + i] = z.imag();
  }
  return table_like(like, {2, count}, std::move(parts));
}

// The complex product of `x`, which is [rows, parts, axes...], and `factors`, which is [2, axes...].
Value times(const Value& x, const Value& factors) {
  Sizes shape = x.shape();
  shape[1] = 2;
  return ir::map(*x.graph, shape, x.dtype(), [&](const Indices& at) {
    const auto term = [&](int64_t part, const Index& factor_part) {
      Indices own = at;
      Indices other(at.begin() + 1, at.end());
      own[1] = part;
      other[0] = factor_part;
      return x.at(own) * factors.at(other);
    };
    if (x.shape()[1] == 1) return term(0, at[1]);
    return term(0, at[1]) + term(1, Index(1) - at[1]) * cast(position(at[1] * 2 - 1), x.dtype());
  });
}

Value directly(const Value& x, const Fourier& wanted) {
  const Size rows = x.shape()[0];
  const int64_t parts = x.shape()[1];
  const int64_t length = x.shape()[2];
  std::vector<double> matrix;
  for (int64_t term = 0; term < parts * length; ++term) {
    for (int64_t result = 0; result < wanted.parts * wanted.bins; ++result) {
      const Complex unit = term < length ? Complex(1, 0) : Complex(0, 1);
      const Complex z = unit * root_of_unity(wanted.sign * (term % length) * (result % wanted.bins), length);
      matrix.push_back(result < wanted.bins ? z.real() : z.imag());
    }
  }
  const Value weights = table_like(x, {parts * length, wanted.parts * wanted.bins}, std::move(matrix));
  return reshape(matmul(reshape(x, {rows, parts * length}), weights), {rows, wanted.parts, wanted.bins});
}

// Cooley and Tukey's: transforms of `radix` elements that lie `rest` apart, a rotation, and transforms of `rest`.
Value by_factors(const Value& x, const Fourier& wanted, int64_t radix) {
  const Size rows = x.shape()[0];
  const int64_t parts = x.shape()[1];
  const int64_t length = x.shape()[2];
  const int64_t rest = length / radix;
  const Value combs = transpose(reshape(x, {rows, parts, radix, rest}), {0, 3, 1, 2});
  const Value first = directly(reshape(combs, {rows * rest, parts, radix}), {wanted.sign, radix});

  const auto twiddle = [&](int64_t i) { return root_of_unity(wanted.sign * (i / radix) * (i % radix), length); };
  const Value rotated = times(transpose(reshape(first, {rows, rest, 2, radix}), {0, 2, 1, 3}),
                              reshape(complex_table(x, length, twiddle), {2, rest, radix}));

  const int64_t bins = divide_up(wanted.bins, radix);
  const Value second = fourier_transform(reshape(transpose(rotated, {0, 3, 1, 2}), {rows * radix, 2, rest}),
                                         {wanted.sign, bins, wanted.parts});
  const Value in_order = transpose(reshape(second, {rows, radix, wanted.parts, bins}), {0, 2, 3, 1});
  return slice(reshape(in_order, {rows, wanted.parts, bins * radix}), 2, 0, wanted.bins);
}

// Bluestein's, for a length with no small factor: a convolution with a chirp, through transforms of a power of two.
Value by_chirp(const Value& x, const Fourier& wanted) {
  const int64_t length = x.shape()[2];
  const auto padded = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(2 * length - 1)));
  const auto chirp = [&](int64_t i) { return root_of_unity(wanted.sign * i * i, 2 * length); };
  const Value filter = complex_table(x, padded, [&](int64_t i) {
    const int64_t distance = std::min(i, padded - i);
    return distance < length ? std::conj(chirp(distance)) / static_cast<double>(padded) : Complex();
  });
  const Value response = item(fourier_transform(reshape(filter, {1, 2, padded}), {-1, padded}), 0, 0);

  const Value zeros = filled(*x.graph, {x.shape()[0], 2, padded - length}, ir::literal(x.dtype(), 0));
  const Value signal = ir::concat({times(x, complex_table(x, length, chirp)), zeros}, 2);
  const Value convolved = fourier_transform(times(fourier_transform(signal, {-1, padded}), response), {1, wanted.bins});
  return slice(times(convolved, complex_table(x, wanted.bins, chirp)), 1, 0, wanted.parts);
}

}  // namespace

Value fourier_transform(const Value& x, const Fourier& wanted) {
  const int64_t length = x.shape()[2];
  if (length <= kLongestDirect) return directly(x, wanted);
  for (int64_t radix = kLongestDirect; radix > 1; --radix) {
    if (radix * radix <= length && length % radix == 0) return by_factors(x, wanted, radix);
  }
  return by_chirp(x, wanted);
}

}  // namespace camber::onnx
