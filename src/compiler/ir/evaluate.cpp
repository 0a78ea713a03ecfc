#include "compiler/ir/evaluate.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "compiler/ir/column.h"
#include "compiler/ir/contractions.h"
#include "compiler/ir/reductions.h"

namespace camber::ir {
namespace {

using Integers = std::vector<int64_t>;

constexpr int64_t kBlockSize = 1024;

// Evaluates expressions at a run of consecutive positions of a domain.
class Block {
 public:
  Block(Shape domain, int64_t first, int64_t count, const ValueOf& value_of, const Column* accumulators)
      : domain_(std::move(domain)),
        strides_(strides_of(domain_)),
        first_(first),
        count_(count),
        value_of_(value_of),
        accumulators_(accumulators) {}

  const Column& operator()(const Expr& expr) {
    const auto found = columns_.find(expr->fingerprint);
    return found != columns_.end() ? found->second : columns_.emplace(expr->fingerprint, compute(expr)).first->second;
  }

 private:
  Column compute(const Expr& expr) {
    const auto argument = [&](int i) -> const Column& { return (*this)(expr->arguments[i]); };
    switch (expr->op) {
      case Op::Literal: return repeated(expr->dtype, expr->literal, count_);
      case Op::Position: return {DType::I64, {}, compute(expr->index)};
      case Op::InRange: return test_range(compute(expr->index), expr->extent);
      case Op::Load: return loaded(expr);
      case Op::Accumulator: return accumulators();
      case Op::Cast: return converted(argument(0), expr->dtype);
      case Op::Select: return selected(argument(0), argument(1), argument(2));
      default: break;
    }
    return expr->arguments.size() == 1 ? applied(expr->op, argument(0)) : applied(expr->op, argument(0), argument(1));
  }

  // What a load from a tensor without elements gives is never used.
  Column loaded(const Expr& read) {
    const Tensor& source = value_of_(read->source);
    if (source.size() == 0) return repeated(read->dtype, literal(read->dtype, 0)->literal, count_);
    const Index& index = read->index;
    if (follows_positions(index)) return consecutive(source, read->dtype, index.constant() + first_, count_);
    if (!index.is_constant()) return gathered(source, read->dtype, compute(index));
    const Column one = consecutive(source, read->dtype, index.constant(), 1);
    return one.visit([&](auto member) { return repeated(read->dtype, (one.*member)[0], count_); });
  }

  // Whether it grows by one from each position of the domain to the next, as most loads do.
  bool follows_positions(const Index& index) const {
    const std::span<const Term> terms = index.terms();
    size_t found = 0;
    for (int axis = 0; axis < std::ssize(domain_); ++axis) {
      if (domain_[axis] == 1) continue;
      const auto steps_along = [&](const Term& term) {
        return term.atom->kind == Atom::Kind::Axis && term.atom->axis == axis && term.coefficient == strides_[axis];
      };
      if (std::ranges::none_of(terms, steps_along)) return false;
      ++found;
    }
    return found == terms.size();
  }

  Integers compute(const Index& index) {
    Integers steps(domain_.size());
    for (const Term& term : index.terms()) {
      if (term.atom->kind == Atom::Kind::Axis) steps.at(term.atom->axis) += term.coefficient;
    }
    Integers sums = walk(index.constant(), steps);
    for (const Term& term : index.terms()) {
      if (term.atom->kind == Atom::Kind::Axis) continue;
      Integers& values = atoms_[term.atom->fingerprint];
      if (values.empty()) values = compute(*term.atom);
      for (int64_t i = 0; i < count_; ++i) sums[i] += term.coefficient * values[i];
    }
    return sums;
  }

  Integers compute(const Atom& atom) {
    Integers values = atom.kind == Atom::Kind::Lookup ? (*this)(Expr(atom.value)).integers : compute(atom.inner);
    const int64_t size = atom.size;
    for (int64_t& value : values) {
      switch (atom.kind) {
        case Atom::Kind::Quotient: value /= size; break;
        case Atom::Kind::Remainder: value %= size; break;
        default: value = std::clamp<int64_t>(value, 0, size - 1);
      }
    }
    return values;
  }

  // At each position, `sum` plus its place along each axis times that axis's step.
  Integers walk(int64_t sum, const Integers& steps) const {
    if (domain_.empty()) return Integers(count_, sum);
    Integers places(domain_.size());
    for (size_t axis = 0; axis < domain_.size(); ++axis) {
      places[axis] = first_ / strides_[axis] % domain_[axis];
      sum += places[axis] * steps[axis];
    }
    size_t last = domain_.size() - 1;
    while (last > 0 && domain_[last] == 1) --last;
    const int64_t step = steps[last];
    Integers sums(count_);
    for (auto slot = sums.begin(); slot != sums.end();) {
      const int64_t run = std::min<int64_t>(domain_[last] - places[last], sums.end() - slot);
      for (const auto end = slot + run; slot != end; sum += step) *slot++ = sum;
      places[last] += run;
      for (size_t axis = last; axis > 0 && places[axis] == domain_[axis]; --axis) {
        sum += steps[axis - 1] - places[axis] * steps[axis];
        places[axis] = 0;
        ++places[axis - 1];
      }
    }
    return sums;
  }

  static Column test_range(Integers values, int64_t extent) {
    for (int64_t& value : values) value = value >= 0 && value < extent;
    return {DType::Bool, {}, std::move(values)};
  }

  Column accumulators() const {
    ensure(accumulators_ != nullptr, "only an epilogue reads the accumulator");
    Column part{accumulators_->dtype};
    part.visit([&](auto member) {
      const auto start = (accumulators_->*member).begin() + first_;
      (part.*member).assign(start, start + count_);
    });
    return part;
  }

  Shape domain_;
  Shape strides_;
  int64_t first_;
  int64_t count_;
  const ValueOf& value_of_;
  const Column* accumulators_;
  std::map<Fingerprint, Column> columns_;
  std::map<Fingerprint, Integers> atoms_;
};

// Gives `consume` the operand's values a block at a time, each with the offset of its first.
void stream(const Operand& operand, const ValueOf& value_of, const Column* accumulators,
            const std::function<void(int64_t first, const Column&)>& consume) {
  const int64_t size = element_count(operand.domain);
  for (int64_t first = 0; first < size; first += kBlockSize) {
    Block block(operand.domain, first, std::min(kBlockSize, size - first), value_of, accumulators);
    consume(first, block(operand.value));
  }
}

Column materialise(const Operand& operand, const ValueOf& value_of, const Column* accumulators = nullptr) {
  Column all{operand.value->dtype};
  all.visit([&](auto member) {
    auto& values = all.*member;
    values.reserve(element_count(operand.domain));
    stream(operand, value_of, accumulators, [&](int64_t, const Column& block) {
      values.insert(values.end(), (block.*member).begin(), (block.*member).end());
    });
  });
  return all;
}

Column run_reduce(const Node& node, const ValueOf& value_of) {
  const Operand& operand = node.operands[0];
  const Reduce::Kind kind = node.as<Reduce>().kind;
  const Op combiner = combiner_of(kind);
  const int64_t length = element_count(operand.domain) / element_count(node.shape);
  Column totals = materialise({node.shape, identity_of(kind, operand.value->dtype)}, value_of);
  stream(operand, value_of, nullptr, [&](int64_t offset, const Column& block) {
    block.visit([&](auto member) {
      for (const auto value : block.*member) {
        auto& total = (totals.*member)[offset++ / length];
        total = combined(combiner, block.dtype, total, value);
      }
    });
  });
  return totals;
}

// Both places of a pair first hold the centre, which the second sweep reads as the elements of a source of its own.
Column run_two_sweeps(const Node& node, const ValueOf& value_of) {
  constexpr NodeId kCentres = -1;
  const Reduce::Kind kind = node.as<Reduce>().kind;
  const int64_t count = element_count(node.operands[0].domain) / element_count(node.shape);
  const Column combined = run_reduce(node, value_of);
  Column values = materialise({node.shape, centre_of(kind, accumulator(DType::F32), count)}, value_of, &combined);
  const Tensor centres = stored(values, DType::F64, node.shape);
  Node second = node;
  second.primitive = Reduce{Reduce::Kind::Sum};
  second.operands[0].value =
      spread_of(kind, node.operands[0].value, load(kCentres, DType::F32, flatten(axes_of(node.shape), node.shape)));
  const Column spreads =
      run_reduce(second, [&](NodeId id) -> const Tensor& { return id == kCentres ? centres : value_of(id); });
  for (size_t place = 1; place < values.reals.size(); place += 2) values.reals[place] = spreads.reals[place];
  return values;
}

// A contraction's operand as its type holds it. Doubles then sum integers exactly.
std::vector<double> factors_of(const Node& node, size_t side, const ValueOf& value_of) {
  const auto& [domain, value] = node.operands[side];
  const DType type = side == 0 ? node.arithmetic.left : node.arithmetic.right;
  std::vector<double> factors = materialise({domain, cast(cast(value, type), DType::F32)}, value_of).reals;
  if (type == DType::F16) {
    for (double& factor : factors) factor = static_cast<double>(Half(factor));
  }
  return factors;
}

// Adds one input pixel, times one tap of the weights, to one output pixel. The tap is [channels of a group, outputs].
void add_tap(const double* pixel, const double* tap, int64_t channels, int64_t outputs, int64_t groups, double* sums) {
  if (channels == 1 && groups == outputs) {
    for (int64_t o = 0; o < outputs; ++o) sums[o] += pixel[o] * tap[o];
    return;
  }
  const int64_t per_group = outputs / groups;
  for (int64_t group = 0; group < groups; ++group) {
    for (int64_t c = 0; c < channels; ++c) {
      const double value = pixel[group * channels + c];
      for (int64_t o = group * per_group; o < (group + 1) * per_group; ++o) sums[o] += value * tap[c * outputs + o];
    }
  }
}

// From [outputs, channels, taps] to [taps, channels, outputs].
std::vector<double> by_taps(const std::vector<double>& weights, const Shape& kernel) {
  const int64_t taps = kernel[2] * kernel[3];
  std::vector<double> turned(weights.size());
  for (int64_t at = 0; at < std::ssize(weights); ++at) {
    turned[(at % taps * kernel[1] + at / taps % kernel[1]) * kernel[0] + at / taps / kernel[1]] = weights[at];
  }
  return turned;
}

Column run_convolution(const Node& node, const ValueOf& value_of) {
  const auto& [strides, dilations, padding, groups] = node.as<Convolution>();
  const Shape in = node.operands[0].domain;
  const Shape kernel = node.operands[1].domain;
  const Shape out = node.shape;
  const std::vector<double> input = factors_of(node, 0, value_of);
  const std::vector<double> weights = by_taps(factors_of(node, 1, value_of), kernel);
  std::vector<double> sums(element_count(out));
  for (int64_t pixel = 0; pixel < out[0] * out[1] * out[2]; ++pixel) {
    const int64_t image = pixel / (out[1] * out[2]);
    const int64_t top = pixel / out[2] % out[1] * strides[0] - padding[0];
    const int64_t left = pixel % out[2] * strides[1] - padding[1];
    for (int64_t row = 0; row < kernel[2]; ++row) {
      for (int64_t column = 0; column < kernel[3]; ++column) {
        const int64_t y = top + row * dilations[0];
        const int64_t x = left + column * dilations[1];
        if (y < 0 || y >= in[1] || x < 0 || x >= in[2]) continue;
        add_tap(input.data() + ((image * in[1] + y) * in[2] + x) * in[3],
                weights.data() + (row * kernel[3] + column) * kernel[1] * kernel[0], kernel[1], kernel[0], groups,
                &sums[pixel * out[3]]);
      }
    }
  }
  return {DType::F32, std::move(sums)};
}

Column run_matmul(const Node& node, const ValueOf& value_of) {
  const std::vector<double> a = factors_of(node, 0, value_of);
  const std::vector<double> b = factors_of(node, 1, value_of);
  const int64_t rows = node.shape[node.shape.size() - 2];
  const int64_t columns = node.shape.back();
  const int64_t depth = node.operands[0].domain.back();
  std::vector<double> sums(element_count(node.shape));
  for (int64_t row = 0; row < std::ssize(sums) / columns; ++row) {
    const double* matrix = b.data() + row / rows * depth * columns;
    for (int64_t k = 0; k < depth; ++k) {
      for (int64_t n = 0; n < columns; ++n) sums[row * columns + n] += a[row * depth + k] * matrix[k * columns + n];
    }
  }
  return {DType::F32, std::move(sums)};
}

Column run_scan(const Node& node, const ValueOf& value_of) {
  const Op combiner = combiner_of(node.as<Scan>().kind);
  const int64_t length = node.shape.back();
  Column totals = materialise(node.operands[0], value_of);
  totals.visit([&](auto member) {
    auto& values = totals.*member;
    for (int64_t i = 0; i < std::ssize(values); ++i) {
      if (i % length != 0) values[i] = combined(combiner, totals.dtype, values[i - 1], values[i]);
    }
  });
  return totals;
}

Column run_sort(const Node& node, const ValueOf& value_of) {
  const Column keys = materialise(node.operands[0], value_of);
  const auto less = [&](int64_t a, int64_t b) {
    if (!is_float(keys.dtype)) return combined(Op::Less, keys.dtype, keys.integers[a], keys.integers[b]) != 0;
    return keys.reals[a] < keys.reals[b] || (std::isnan(keys.reals[b]) && !std::isnan(keys.reals[a]));
  };
  const bool descending = node.as<Sort>().descending;
  Integers order(node.operands[0].domain.back());
  Column positions{DType::I64};
  for (int64_t row = 0; row < element_count(node.operands[0].domain); row += std::ssize(order)) {
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, [&](int64_t a, int64_t b) {
      if (less(row + a, row + b)) return !descending;
      return less(row + b, row + a) ? descending : a < b;
    });
    positions.integers.insert(positions.integers.end(), order.begin(), order.begin() + node.shape.back());
  }
  return positions;
}

Column run_scatter(const Node& node, const ValueOf& value_of) {
  const std::optional<Reduce::Kind> kind = node.as<Scatter>().kind;
  Column result = materialise(node.operands[0], value_of);
  const Integers offsets = materialise(node.operands[1], value_of).integers;
  const Column updates = materialise(node.operands[2], value_of);
  result.visit([&](auto member) {
    for (size_t i = 0; i < offsets.size(); ++i) {
      if (offsets[i] < 0 || offsets[i] >= std::ssize(result.*member)) continue;
      auto& element = (result.*member)[offsets[i]];
      const auto update = (updates.*member)[i];
      element = kind ? combined(combiner_of(*kind), result.dtype, element, update) : update;
    }
  });
  return result;
}

Column run_suppress(const Node& node, const ValueOf& value_of) {
  const Operand& conflicts = node.operands[1];
  const int64_t length = node.shape.back();
  Column kept = materialise(node.operands[0], value_of);
  for (int64_t row = 0; row < std::ssize(kept.integers); row += length) {
    int64_t count = 0;
    for (int64_t i = 0; i < length; ++i) {
      int64_t& is_kept = kept.integers[row + i];
      if (count >= node.as<Suppress>().limit) is_kept = 0;
      if (is_kept == 0) continue;
      ++count;
      Block block(conflicts.domain, (row + i) * length, length, value_of, nullptr);
      const Integers& loses = block(conflicts.value).integers;
      for (int64_t j = i + 1; j < length; ++j) kept.integers[row + j] &= 1 - loses[j];
    }
  }
  return kept;
}

Column run_filter(const Node& node, const ValueOf& value_of) {
  const Integers holds = materialise(node.operands[0], value_of).integers;
  const int64_t length = node.operands[0].domain.back();
  const int64_t wanted = node.shape.back();
  Integers positions(element_count(node.shape), -1);
  for (int64_t row = 0; row < std::ssize(positions) / wanted; ++row) {
    for (int64_t i = 0, found = 0; i < length && found < wanted; ++i) {
      if (holds[row * length + i] != 0) positions[row * wanted + found++] = i;
    }
  }
  return {DType::I64, {}, std::move(positions)};
}

Column run_primitive(const Node& node, const ValueOf& value_of) {
  if (has_two_values(node)) return run_two_sweeps(node, value_of);
  if (node.is<Reduce>()) return run_reduce(node, value_of);
  if (node.is<MatMul>()) return run_matmul(node, value_of);
  if (node.is<Scan>()) return run_scan(node, value_of);
  if (node.is<Sort>()) return run_sort(node, value_of);
  if (node.is<Scatter>()) return run_scatter(node, value_of);
  if (node.is<Suppress>()) return run_suppress(node, value_of);
  if (node.is<Filter>()) return run_filter(node, value_of);
  return run_convolution(node, value_of);
}

Column run(const Node& node, const ValueOf& value_of) {
  ensure(!node.is<Input>(), "an input is given, not evaluated");
  const Operand result = {node.shape, node.result};
  if (computes_as_map(node)) return materialise(result, value_of);
  Column accumulators = run_primitive(node, value_of);
  if (has_wide_sums(node)) accumulators = converted(accumulators, DType::I32);
  return materialise(result, value_of, &accumulators);
}

}  // namespace

Tensor evaluate(const Node& node, const ValueOf& value_of, DType stored_as) {
  return node.shape.count() == 0 ? Tensor::zeros(stored_as, node.shape)
                                 : stored(run(node, value_of), stored_as, node.shape);
}

Tensor evaluate(const Node& node, const ValueOf& value_of) {
  if (!node.is<Constant>()) return evaluate(node, value_of, node.dtype);
  const Tensor& data = node.as<Constant>().data;
  return data.dtype() == node.dtype ? data : stored({node.dtype, data.to_doubles()}, node.dtype, node.shape);
}

Tensor evaluate_constant(const Graph& graph, const Node& node) {
  return evaluate(node, [&](NodeId source) -> const Tensor& { return graph[source].as<Constant>().data; });
}

Expr literal_at(const Tensor& data, int64_t offset) {
  return with_storage_type(data.dtype(), [&]<class T>(T) {
    const T element = data.stored_at<T>(offset);
    if constexpr (std::is_integral_v<T>) {
      return integer_literal(data.dtype(), static_cast<int64_t>(element));
    } else {
      return literal(widened(data.dtype()), static_cast<double>(element));
    }
  });
}

}  // namespace camber::ir
