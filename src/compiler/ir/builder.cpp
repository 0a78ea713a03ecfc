#include "compiler/ir/builder.h"

#include <algorithm>
#include <numeric>
#include <span>

namespace camber::ir {
namespace {

// More pieces than this are joined in groups, so that no chain of selects grows deep.
constexpr size_t kMaxPieces = 16;

Value add(Graph& graph, Node node) { return {&graph, graph.add(std::move(node))}; }

Operand operand_of(const Value& x, const Shape& domain) { return {domain, x.broadcast_at(axes_of(domain))}; }

void require_same_type(const Value& a, const Value& b) {
  if (a.dtype() != b.dtype()) reject("the types {} and {} differ", name_of(a.dtype()), name_of(b.dtype()));
}

Shape broadcast_shape(const Shape& a, const Shape& b) {
  if (a.size() < b.size()) return broadcast_shape(b, a);
  Shape shape = a;
  auto extent = shape.end() - std::ssize(b);
  for (const int64_t other : b) {
    if (*extent == 1) *extent = other;
    if (other != 1 && other != *extent) reject("the shapes {} and {} do not broadcast", to_string(a), to_string(b));
    ++extent;
  }
  return shape;
}

template <class T>
std::vector<T> appended(std::vector<T> front, const std::vector<T>& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

Shape concatenated_shape(const std::vector<Value>& pieces, int axis) {
  Shape shape = pieces.front().shape();
  for (const Value& piece : std::span(pieces).subspan(1)) {
    require_same_type(pieces.front(), piece);
    Shape aligned = piece.shape();
    if (aligned.size() == shape.size()) aligned[axis] = shape[axis];
    if (aligned != shape) {
      reject("the shapes {} and {} cannot be joined along axis {}", to_string(pieces.front().shape()),
             to_string(piece.shape()), axis);
    }
    shape[axis] = checked_add(shape[axis], piece.shape()[axis]);
  }
  return shape;
}

Expr concatenated_at(const std::vector<Value>& pieces, int axis, int64_t extent, Indices position) {
  const Index along = position[axis];
  int64_t start = extent;
  Expr rest;
  for (size_t i = pieces.size(); i-- > 0;) {
    const Value& piece = pieces[i];
    const int64_t length = piece.shape()[axis];
    start -= length;
    position[axis] = clamp(along - start, length);
    rest = rest ? select(in_range(along - start, length), piece.at(position), rest) : piece.at(position);
  }
  return rest;
}

// Its own inverse.
Value swapped_with_last(const Value& x, int axis) {
  std::vector<int> order(x.rank());
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[axis], order.back());
  return transpose(x, order);
}

}  // namespace

Expr Value::at(const Indices& position) const {
  ensure(position.size() == shape().size(), "a position has an index for each axis");
  return load(id, dtype(), flatten(position, shape()));
}

Expr Value::broadcast_at(const Indices& position) const {
  ensure(position.size() >= shape().size(), "broadcasting drops no axis");
  Indices own(position.end() - rank(), position.end());
  for (int axis = 0; axis < rank(); ++axis) {
    if (shape()[axis] == 1) own[axis] = 0;
  }
  return at(own);
}

Value input(Graph& graph, const std::string& name, DType declared_dtype, const Shape& shape) {
  const Value x = add(graph, {.primitive = Input{}, .dtype = widened(declared_dtype), .shape = shape, .origin = name});
  graph.inputs.push_back({name, x.id, declared_dtype});
  return x;
}

Value constant(Graph& graph, Tensor data) {
  Node node{.dtype = widened(data.dtype()), .shape = data.shape()};
  node.primitive = Constant{std::move(data)};
  return add(graph, std::move(node));
}

Value map(Graph& graph, const Shape& shape, DType dtype, const ElementAt& element) {
  if (element_count(shape) == 0) return constant(graph, Tensor::zeros(dtype, shape));
  const Expr result = element(axes_of(shape));
  ensure(result->dtype == dtype, "a map's elements have its type");
  return add(graph, {.primitive = Map{}, .dtype = dtype, .shape = shape, .result = result});
}

Value filled(Graph& graph, const Shape& shape, const Expr& value) {
  return map(graph, shape, value->dtype, [&](const Indices&) { return value; });
}

Value reduce(Graph& graph, Reduce::Kind kind, const Shape& shape, const Shape& reduced, DType dtype,
             const std::function<Expr(const Indices& position, const Indices& inner)>& element) {
  const Shape results = has_two_values(kind) ? appended(shape, {2}) : shape;
  const Shape domain = appended(results, reduced);
  if (element_count(domain) == 0) return filled(graph, results, identity_of(kind, dtype));
  const Expr value = element(axes_of(shape), axes_of(reduced, static_cast<int>(results.size())));
  ensure(value->dtype == dtype, "a reduction's elements have its type");
  return add(graph, {Reduce{kind}, dtype, results, {{domain, value}}, accumulator(dtype)});
}

Value elementwise(const std::vector<Value>& arguments, const std::function<Expr(const std::vector<Expr>&)>& combine) {
  ensure(!arguments.empty(), "an elementwise operation has an argument");
  Shape shape;
  for (const Value& argument : arguments) shape = broadcast_shape(shape, argument.shape());

  // An empty result still has a type, which `combine` reveals when it is given stand-ins.
  const bool empty = element_count(shape) == 0;
  std::vector<Expr> elements;
  for (const Value& argument : arguments) {
    elements.push_back(empty ? accumulator(argument.dtype()) : argument.broadcast_at(axes_of(shape)));
  }
  return filled(*arguments.front().graph, shape, combine(elements));
}

Value cast(const Value& x, DType dtype) {
  if (x.dtype() == widened(dtype)) return x;
  return elementwise({x}, [&](const std::vector<Expr>& elements) { return cast(elements[0], widened(dtype)); });
}

Value reshape(const Value& x, const Shape& shape) {
  if (element_count(shape) != x.size()) reject("{} cannot be reshaped to {}", to_string(x.shape()), to_string(shape));
  if (shape == x.shape()) return x;
  return map(*x.graph, shape, x.dtype(), [&](const Indices& at) { return load(x.id, x.dtype(), flatten(at, shape)); });
}

Value transpose(const Value& x, const std::vector<int>& permutation) {
  std::vector<int> identity;
  for (int axis = 0; axis < x.rank(); ++axis) identity.push_back(axis);
  if (!std::ranges::is_permutation(permutation, identity)) {
    reject("[{}] is not an order of the axes of {}", joined(permutation, ","), to_string(x.shape()));
  }
  if (permutation == identity) return x;
  Shape shape;
  for (const int axis : permutation) shape.push_back(x.shape()[axis]);
  return map(*x.graph, shape, x.dtype(), [&](const Indices& at) {
    Indices source(at.size());
    for (const int axis : identity) source[permutation[axis]] = at[axis];
    return x.at(source);
  });
}

Value broadcast_to(const Value& x, const Shape& shape) {
  if (broadcast_shape(x.shape(), shape) != shape) {
    reject("{} does not broadcast to {}", to_string(x.shape()), to_string(shape));
  }
  if (shape == x.shape()) return x;
  return map(*x.graph, shape, x.dtype(), [&](const Indices& at) { return x.broadcast_at(at); });
}

Value slice(const Value& x, int axis, int64_t start, int64_t count, int64_t step) {
  if (count < 0) reject("a slice cannot have {} elements", count);
  if (count <= 1) step = 1;
  const int64_t extent = x.shape()[axis];
  const int64_t last = checked_add(start, checked_multiply(count - 1, step));
  if (count != 0 && !Interval{std::min(start, last), std::max(start, last)}.within(extent)) {
    reject("positions {} to {} are not all inside axis {} of {}", start, last, axis, to_string(x.shape()));
  }
  if (count == extent && step == 1) return x;
  Shape shape = x.shape();
  shape[axis] = count;
  return map(*x.graph, shape, x.dtype(), [&](Indices at) {
    at[axis] = at[axis] * step + start;
    return x.at(at);
  });
}

Value concat(const std::vector<Value>& pieces, int axis) {
  if (pieces.empty()) reject("there is nothing to join");
  const Shape shape = concatenated_shape(pieces, axis);
  std::vector<Value> parts = pieces;
  std::erase_if(parts, [](const Value& piece) { return piece.size() == 0; });
  if (parts.size() == 1) return parts.front();
  if (parts.size() > kMaxPieces) {
    std::vector<Value> groups;
    for (size_t first = 0; first < parts.size(); first += kMaxPieces) {
      const auto group = std::span(parts).subspan(first, std::min(kMaxPieces, parts.size() - first));
      groups.push_back(concat({group.begin(), group.end()}, axis));
    }
    return concat(groups, axis);
  }
  return map(*pieces.front().graph, shape, pieces.front().dtype(),
             [&](const Indices& at) { return concatenated_at(parts, axis, shape[axis], at); });
}

Value reduce(const Value& x, Reduce::Kind kind, const std::vector<int>& axes, bool keep_axes) {
  if (axes.empty()) return x;
  const auto is_reduced = [&](int axis) { return std::ranges::count(axes, axis) != 0; };
  Shape shape;
  Shape reduced;
  for (int axis = 0; axis < x.rank(); ++axis) {
    (is_reduced(axis) ? reduced : shape).push_back(x.shape()[axis]);
    if (is_reduced(axis) && keep_axes) shape.push_back(1);
  }
  return reduce(*x.graph, kind, shape, reduced, x.dtype(), [&](const Indices& at, const Indices& inner) {
    Indices source;
    auto next_kept = at.begin();
    auto next_reduced = inner.begin();
    for (int axis = 0; axis < x.rank(); ++axis) {
      source.push_back(is_reduced(axis) ? *next_reduced++ : *next_kept++);
      if (is_reduced(axis) && keep_axes) ++next_kept;
    }
    return x.at(source);
  });
}

Value convolve(const Value& x, const Value& weights, const Convolution& convolution,
               const std::array<int64_t, 2>& output_size) {
  ensure(x.rank() == 4 && weights.rank() == 4, "a convolution's operands have four axes");
  require_same_type(x, weights);
  if (x.dtype() != DType::F32) reject("convolution takes float32 or float16, not {}", name_of(x.dtype()));
  const int64_t groups = convolution.groups;
  if (groups < 1 || weights.shape()[0] % groups != 0 || checked_multiply(weights.shape()[1], groups) != x.shape()[3]) {
    reject("weights of shape {} do not fit {} input channels in {} group(s)", to_string(weights.shape()), x.shape()[3],
           groups);
  }
  const Shape shape = {x.shape()[0], output_size[0], output_size[1], weights.shape()[0]};
  if (element_count(shape) == 0 || x.size() == 0 || weights.size() == 0) {
    return filled(*x.graph, shape, literal(DType::F32, 0));
  }
  std::vector<Operand> operands = {operand_of(x, x.shape()), operand_of(weights, weights.shape())};
  return add(*x.graph, {convolution, DType::F32, shape, std::move(operands), accumulator(DType::F32)});
}

Value matmul(const Value& a, const Value& b) {
  require_same_type(a, b);
  if (a.rank() < 2 || b.rank() < 2 || a.shape().back() != b.shape()[b.rank() - 2]) {
    reject("matrices of shapes {} and {} cannot be multiplied", to_string(a.shape()), to_string(b.shape()));
  }
  const Shape batch =
      broadcast_shape({a.shape().begin(), a.shape().end() - 2}, {b.shape().begin(), b.shape().end() - 2});
  const int64_t rows = a.shape()[a.rank() - 2];
  const int64_t depth = a.shape().back();
  const int64_t columns = b.shape().back();
  const Shape shape = appended(batch, {rows, columns});
  if (a.dtype() == DType::F32 && element_count(appended(shape, {depth})) != 0) {
    std::vector<Operand> operands = {operand_of(a, appended(batch, {rows, depth})),
                                     operand_of(b, appended(batch, {depth, columns}))};
    return add(*a.graph, {MatMul{}, DType::F32, shape, std::move(operands), accumulator(DType::F32)});
  }
  return reduce(*a.graph, Reduce::Kind::Sum, shape, {depth}, a.dtype(), [&](const Indices& at, const Indices& inner) {
    Indices left = at;
    Indices right = at;
    left.back() = right[at.size() - 2] = inner[0];
    return a.broadcast_at(left) * b.broadcast_at(right);
  });
}

Value scan(const Value& x, Reduce::Kind kind, int axis) {
  if (x.size() == 0) return x;
  const Value rows = swapped_with_last(x, axis);
  if (x.dtype() == DType::Bool) reject("bools cannot be accumulated");
  return swapped_with_last(
      add(*x.graph, {Scan{kind}, x.dtype(), rows.shape(), {operand_of(rows, rows.shape())}, accumulator(x.dtype())}),
      axis);
}

Value sort(const Value& x, int axis, int64_t count, bool descending) {
  if (count < 0 || count > x.shape()[axis])
    reject("axis {} of {} does not have {} elements", axis, to_string(x.shape()), count);
  const Value rows = swapped_with_last(x, axis);
  Shape shape = rows.shape();
  shape.back() = count;
  const Value order =
      element_count(shape) == 0
          ? constant(*x.graph, Tensor::zeros(DType::I64, shape))
          : add(*x.graph,
                {Sort{descending}, DType::I64, shape, {operand_of(rows, rows.shape())}, accumulator(DType::I64)});
  return swapped_with_last(order, axis);
}

Value scatter(const Value& start, const Value& updates, const ElementAt& offset, std::optional<Reduce::Kind> kind) {
  require_same_type(start, updates);
  if (start.size() == 0 || updates.size() == 0) return start;
  const Shape& domain = updates.shape();
  std::vector<Operand> operands = {
      operand_of(start, start.shape()), {domain, offset(axes_of(domain))}, operand_of(updates, domain)};
  ensure(operands[1].value->dtype == DType::I64, "a scatter's offsets are int64");
  return add(*start.graph,
             {Scatter{kind}, start.dtype(), start.shape(), std::move(operands), accumulator(start.dtype())});
}

Value suppress(const Value& candidates, int64_t limit, const ElementAt& conflict) {
  ensure(candidates.rank() == 2 && candidates.dtype() == DType::Bool, "candidates are a matrix of bools");
  if (candidates.size() == 0) return candidates;
  const Shape& shape = candidates.shape();
  const Shape pairs = appended(shape, {shape.back()});
  std::vector<Operand> operands = {operand_of(candidates, shape), {pairs, conflict(axes_of(pairs))}};
  return add(*candidates.graph, {Suppress{limit}, DType::Bool, shape, std::move(operands), accumulator(DType::Bool)});
}

std::vector<Value> splice(Graph& graph, const Graph& part, const std::vector<Value>& arguments) {
  ensure(arguments.size() == part.inputs.size(), "a spliced graph has an argument for each input");
  std::vector<NodeId> moved(part.size(), -1);
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Node& wanted = part[part.inputs[i].node];
    if (arguments[i].dtype() != wanted.dtype || arguments[i].shape() != wanted.shape) {
      reject("input {} takes {} {}, not {} {}", in_quotes(part.inputs[i].name), name_of(wanted.dtype),
             to_string(wanted.shape), name_of(arguments[i].dtype()), to_string(arguments[i].shape()));
    }
    moved[part.inputs[i].node] = arguments[i].id;
  }
  const auto redirect = [&](const Expr& read) { return load(moved[read->source], read->dtype, read->index); };
  for (NodeId id = 0; id < part.size(); ++id) {
    if (!part[id].is<Input>()) moved[id] = graph.add(replace_loads(part[id], redirect));
  }
  std::vector<Value> outputs;
  for (const Port& port : part.outputs) outputs.push_back({&graph, moved[port.node]});
  return outputs;
}

}  // namespace camber::ir
