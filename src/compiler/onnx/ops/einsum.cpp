// Einsum, as matrix products from left to right.
#include <algorithm>
#include <cctype>
#include <map>

#include "compiler/onnx/limits.h"
#include "compiler/onnx/ops/common.h"

namespace camber::onnx {
namespace {

// A letter for each axis. The axes under an ellipsis are numbered from its last, below every letter.
using Labels = std::string;
using Extents = std::map<char, Size>;

struct Labelled {
  Value value;
  Labels labels;
};

bool has(const Labels& labels, char label) { return labels.find(label) != Labels::npos; }

template <class Keep>
Labels filtered(const Labels& labels, const Keep& keep) {
  Labels kept;
  for (const char label : labels) {
    if (keep(label) && !has(kept, label)) kept += label;
  }
  return kept;
}

Labels ellipsis(int64_t count) {
  Labels labels;
  for (; count > 0; --count) labels += static_cast<char>(count);
  return labels;
}

Labels labels_of_term(std::string term, int64_t ellipsis_axes) {
  const size_t dots = term.find("...");
  if (dots != std::string::npos) term.erase(dots, 3);
  if (!std::ranges::all_of(term, [](unsigned char letter) { return std::isalpha(letter) != 0; })) {
    reject("the equation's term {} is not made of letters", in_quotes(term));
  }
  return dots == std::string::npos ? term : term.insert(dots, ellipsis(ellipsis_axes));
}

Sizes shape_for(const Labels& labels, const Extents& extents) {
  Sizes shape;
  for (const char label : labels) shape.push_back(extents.at(label));
  return shape;
}

// Gives `x` the axes `wanted`, by reordering, broadcasting, taking diagonals and summing over all others.
Value arranged(const Labelled& x, const Labels& wanted, const Extents& extents) {
  const Labels summed = filtered(x.labels, [&](char label) { return !has(wanted, label); });
  const auto element = [&](Indices at, const Indices& inner) {
    at.insert(at.end(), inner.begin(), inner.end());
    Indices source;
    for (const char label : x.labels) source.push_back(at[(wanted + summed).find(label)]);
    return x.value.broadcast_at(source);
  };
  const Sizes shape = shape_for(wanted, extents);
  if (summed.empty())
    return ir::map(*x.value.graph, shape, x.value.dtype(), [&](const Indices& at) { return element(at, {}); });
  return reduce(*x.value.graph, Combine::Sum, shape, shape_for(summed, extents), x.value.dtype(), element);
}

Labelled contract(const Labelled& a, const Labelled& b, const Labels& needed, const Extents& extents) {
  const Labels batch = filtered(a.labels, [&](char l) { return has(b.labels, l) && has(needed, l); });
  const Labels depth = filtered(a.labels, [&](char l) { return has(b.labels, l) && !has(needed, l); });
  const Labels rows = filtered(a.labels, [&](char l) { return !has(b.labels, l) && has(needed, l); });
  const Labels columns = filtered(b.labels, [&](char l) { return !has(a.labels, l) && has(needed, l); });
  const auto matrices = [&](const Labelled& x, const Labels& down, const Labels& across) {
    Sizes shape = shape_for(batch, extents);
    shape.insert(shape.end(), {shape_for(down, extents).count(), shape_for(across, extents).count()});
    return reshape(arranged(x, batch + down + across, extents), shape);
  };
  const Value left = matrices(a, rows, depth);
  const Value right = matrices(b, depth, columns);
  const Labels labels = batch + rows + columns;
  check_rank(labels.size());
  return {reshape(depth.empty() ? each(Op::Mul, left, right) : matmul(left, right), shape_for(labels, extents)),
          labels};
}

std::vector<Labelled> label_operands(const std::string& terms, const std::vector<Value>& values) {
  if (std::ranges::count(terms, ',') + 1 != std::ssize(values))
    reject("the equation does not have {} terms", values.size());
  std::vector<Labelled> operands;
  size_t start = 0;
  for (const Value& value : values) {
    const std::string term = terms.substr(start, terms.find(',', start) - start);
    start += term.size() + 1;
    operands.push_back({value, labels_of_term(term, value.rank() + 3 - std::ssize(term))});
    if (std::ssize(operands.back().labels) != value.rank())
      reject("{} does not fit {}", in_quotes(term), to_string(value.shape()));
  }
  return operands;
}

Extents extents_of(const std::vector<Labelled>& operands) {
  Extents extents;
  for (const auto& [value, labels] : operands) {
    for (int axis = 0; axis < value.rank(); ++axis) {
      const Size& own = value.shape()[axis];
      Size& extent = extents.emplace(labels[axis], own).first->second;
      const std::optional<Size> both = demand_broadcast(*value.graph, extent, own);
      if (!both) reject("axes of sizes {} and {} share a label", extent, own);
      extent = *both;
    }
  }
  return extents;
}

Results einsum(Call& call) {
  std::string equation(call.text("equation"));
  std::erase(equation, ' ');
  const size_t arrow = equation.find("->");
  const std::string terms = equation.substr(0, arrow);
  const std::vector<Labelled> operands = label_operands(terms, call.inputs());
  const Extents extents = extents_of(operands);

  Labels result = ellipsis(std::ranges::count_if(extents, [](const auto& entry) { return entry.first < 'A'; }));
  if (arrow != std::string::npos) {
    result = labels_of_term(equation.substr(arrow + 2), std::ssize(result));
  } else {
    for (const auto& [label, extent] : extents) {
      if (label >= 'A' && std::ranges::count(terms, label) == 1) result += label;
    }
  }
  if (filtered(result, [&](char label) { return extents.contains(label); }) != result)
    reject("the equation's result repeats or invents a label");

  Labelled product = operands.front();
  for (size_t i = 1; i < operands.size(); ++i) {
    Labels needed = result;
    for (size_t later = i + 1; later < operands.size(); ++later) needed += operands[later].labels;
    product = contract(product, operands[i], needed, extents);
  }
  return arranged(product, result, extents);
}

}  // namespace

Operators einsum_operators() { return {{"Einsum", einsum}}; }

}  // namespace camber::onnx
