#include "compiler/ir/builder.h"

#include <algorithm>
#include <numeric>
#include <span>

namespace camber::ir {
namespace {

// More pieces than this are joined in groups, so that no chain of selects grows deep.
constexpr size_t kMaxPieces = 16;

Value add(Graph& graph, Node node) { return {&graph, graph.add(std::move(node))}; }

// A constant, unless other sizes are known only at run time. Those must not be lost.
Value empty(Graph& graph, DType dtype, const Sizes& shape) {
  if (shape.is_constant()) return constant(graph, Tensor::zeros(dtype, shape));
  return add(graph, {.primitive = Constant{Tensor::zeros(dtype, {0})}, .dtype = dtype, .shape = shape});
}

Operand operand_of(const Value& x, const Sizes& domain) { return {domain, x.broadcast_at(axes_of(domain))}; }

void require_same_dtype(const Value& a, const Value& b) {
  if (a.dtype() != b.dtype()) reject("the types {} and {} differ", name_of(a.dtype()), name_of(b.dtype()));
}

Sizes concatenated_shape(const std::vector<Value>& pieces, int axis) {
  Sizes shape = pieces.front().shape();
  for (const Value& piece : std::span(pieces).subspan(1)) {
    require_same_dtype(pieces.front(), piece);
    Sizes aligned = piece.shape();
    if (aligned.size() == shape.size()) aligned[axis] = shape[axis];
    const std::optional<Sizes> agreed = demand_equal(*piece.graph, shape, aligned);
    if (!agreed) {
      reject("the shapes {} and {} cannot be joined along axis {}", to_string(pieces.front().shape()),
             to_string(piece.shape()), axis);
    }
    shape = *agreed;
    shape[axis] = shape[axis] + piece.shape()[axis];
  }
  return shape;
}

Expr concatenated_at(std::span<const Value> pieces, int axis, const Indices& position, const Size& start = 0) {
  const Size& length = pieces.front().shape()[axis];
  Indices own = position;
  own[axis] = clamp(position[axis] - start, length);
  if (pieces.size() == 1) return pieces.front().at(own);
  return select(in_range(position[axis] - start, length), pieces.front().at(own),
                concatenated_at(pieces.subspan(1), axis, position, start + length));
}

// A float32 sum is exact this far, and kernels take it a vector at a time.
Value count_where(Graph& graph, const Sizes& rows, const Size& length, const ElementAt& holds) {
  const DType type = length.bound() <= 1 << 24 ? DType::F32 : DType::I64;
  return reduce(graph, Reduce::Kind::Sum, rows, {length}, type, [&](Indices at, const Indices& inner) {
    at.push_back(inner[0]);
    return select(holds(at), literal(type, 1), literal(type, 0));
  });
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
  Indices inside = position;
  for (int axis = 0; axis < rank(); ++axis) {
    if (!shape()[axis].is_constant() || position[axis].uses_sizes())
      inside[axis] = clamp(position[axis], shape()[axis]);
  }
  return load(id, dtype(), flatten(inside, shape()));
}

Expr Value::broadcast_at(const Indices& position) const {
  ensure(position.size() >= shape().size(), "broadcasting drops no axis");
  Indices own(position.end() - rank(), position.end());
  for (int axis = 0; axis < rank(); ++axis) {
    if (shape()[axis] == 1) own[axis] = 0;
  }
  return at(own);
}

Value input(Graph& graph, const std::string& name, DType declared_dtype, const Sizes& shape) {
  const Value x = add(graph, {.primitive = Input{}, .dtype = widened(declared_dtype), .shape = shape, .origin = name});
  graph.inputs.push_back({name, x.id, declared_dtype});
  return x;
}

Value constant(Graph& graph, Tensor data) {
  Node node{.dtype = widened(data.dtype()), .shape = data.shape()};
  node.primitive = Constant{std::move(data)};
  return add(graph, std::move(node));
}

Value map(Graph& graph, const Sizes& shape, DType dtype, const ElementAt& element) {
  if (shape.count() == 0) return empty(graph, dtype, shape);
  const Expr result = element(axes_of(shape));
  ensure(result->dtype == dtype, "a map's elements have its type");
  return add(graph, {.primitive = Map{}, .dtype = dtype, .shape = shape, .result = result});
}

Size stored_size(const Value& scalar, const Interval& range) {
  ensure(scalar.dtype() == DType::I64 && scalar.size() == 1, "a size is one int64");
  Graph& graph = *scalar.graph;
  // Clamped, since a kernel's accesses rest on it.
  const Expr value = apply(Op::Min, {scalar.at(Indices(scalar.rank())), integer_literal(DType::I64, range.max)});
  graph.sizes.push_back({filled(graph, {}, apply(Op::Max, {value, integer_literal(DType::I64, range.min)})).id});
  return Size::stored(static_cast<int>(graph.sizes.size()) - 1, range);
}

Value filled(Graph& graph, const Sizes& shape, const Expr& value) {
  return map(graph, shape, value->dtype, [&](const Indices&) { return value; });
}

Value reduce(Graph& graph, Reduce::Kind kind, const Sizes& shape, const Sizes& reduced, DType dtype,
             const std::function<Expr(const Indices& position, const Indices& inner)>& element) {
  const Sizes results = has_two_values(kind) ? shape.then({2}) : shape;
  const Sizes domain = results.then(reduced);
  if (domain.count() == 0) return filled(graph, results, identity_of(kind, dtype));
  const Expr value = element(axes_of(shape), axes_of(reduced, static_cast<int>(results.size())));
  ensure(value->dtype == dtype, "a reduction's elements have its type");
  return add(graph, {Reduce{kind}, dtype, results, {{domain, value}}, accumulator(dtype)});
}

Sizes broadcast_shape(Graph& graph, const Sizes& a, const Sizes& b) {
  if (a.size() < b.size()) return broadcast_shape(graph, b, a);
  Sizes shape = a;
  auto extent = shape.end() - std::ssize(b);
  for (const Size& other : b) {
    const std::optional<Size> both = demand_broadcast(graph, *extent, other);
    if (!both) reject("the shapes {} and {} do not broadcast", to_string(a), to_string(b));
    *extent++ = *both;
  }
  return shape;
}

Value elementwise(const std::vector<Value>& arguments, const std::function<Expr(const std::vector<Expr>&)>& combine) {
  ensure(!arguments.empty(), "an elementwise operation has an argument");
  Sizes shape;
  for (const Value& argument : arguments) shape = broadcast_shape(*argument.graph, shape, argument.shape());

  // An empty result still has a type, which `combine` reveals when it is given stand-ins.
  const bool is_empty = shape.count() == 0;
  std::vector<Expr> elements;
  for (const Value& argument : arguments) {
    elements.push_back(is_empty ? accumulator(argument.dtype()) : argument.broadcast_at(axes_of(shape)));
  }
  return filled(*arguments.front().graph, shape, combine(elements));
}

Value cast(const Value& x, DType dtype) {
  if (x.dtype() == widened(dtype)) return x;
  return elementwise({x}, [&](const std::vector<Expr>& elements) { return cast(elements[0], widened(dtype)); });
}

Value reshape(const Value& x, const Sizes& shape) {
  if (!demand_equal(*x.graph, x.size(), shape.count(),
                    "the numbers of elements before and after a reshape must be equal"))
    reject("{} cannot be reshaped to {}", to_string(x.shape()), to_string(shape));
  if (shape == x.shape()) return x;
  if (x.size() == 0) return filled(*x.graph, shape, literal(x.dtype(), 0));
  return map(*x.graph, shape, x.dtype(), [&](const Indices& at) {
    const Index offset = flatten(at, shape);
    const bool fits = x.size() == shape.count() || can_rely_on(*x.graph, x.size(), shape.count());
    return load(x.id, x.dtype(), fits ? offset : clamp(offset, x.size()));
  });
}

Value transpose(const Value& x, const std::vector<int>& permutation) {
  std::vector<int> identity;
  for (int axis = 0; axis < x.rank(); ++axis) identity.push_back(axis);
  if (!std::ranges::is_permutation(permutation, identity)) {
    reject("[{}] is not an order of the axes of {}", joined(permutation, ","), to_string(x.shape()));
  }
  if (permutation == identity) return x;
  Sizes shape;
  for (const int axis : permutation) shape.push_back(x.shape()[axis]);
  return map(*x.graph, shape, x.dtype(), [&](const Indices& at) {
    Indices source(at.size());
    for (const int axis : identity) source[permutation[axis]] = at[axis];
    return x.at(source);
  });
}

Value broadcast_to(const Value& x, const Sizes& shape) {
  const std::optional<Sizes> agreed = demand_equal(*x.graph, shape, broadcast_shape(*x.graph, shape, x.shape()));
  if (!agreed) reject("{} does not broadcast to {}", to_string(x.shape()), to_string(shape));
  if (*agreed == x.shape()) return x;
  return map(*x.graph, *agreed, x.dtype(), [&](const Indices& at) { return x.broadcast_at(at); });
}

Value slice(const Value& x, int axis, const Size& start, const Size& count, int64_t step) {
  if (count.bound() < 0) reject("a slice cannot have {} elements", count);
  if (count.bound() <= 1) step = 1;
  const Size extent = x.shape()[axis];
  const Size last = start + (count - 1) * step;
  const auto is_outside = [&](const Size& place) { return place.range().outside(extent.bound()); };
  if (!count.may_be(0) && (is_outside(start) || is_outside(last))) {
    reject("positions {} to {} are not all inside axis {} of {}", start, last, axis, to_string(x.shape()));
  }
  if (count == extent && start == 0 && step == 1) return x;
  Sizes shape = x.shape();
  shape[axis] = count;
  return map(*x.graph, shape, x.dtype(), [&](Indices at) {
    at[axis] = at[axis] * step + start;
    return x.at(at);
  });
}

Value concat(const std::vector<Value>& pieces, int axis) {
  if (pieces.empty()) reject("there is nothing to join");
  const Sizes shape = concatenated_shape(pieces, axis);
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
             [&](const Indices& at) { return concatenated_at(parts, axis, at); });
}

Value reduce(const Value& x, Reduce::Kind kind, const std::vector<int>& axes, bool keep_axes) {
  if (axes.empty()) return x;
  const auto is_reduced = [&](int axis) { return std::ranges::count(axes, axis) != 0; };
  Sizes shape;
  Sizes reduced;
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
               const std::array<Size, 2>& output_size) {
  ensure(x.rank() == 4 && weights.rank() == 4, "a convolution's operands have four axes");
  require_same_dtype(x, weights);
  if (x.dtype() != DType::F32) reject("convolution takes float32 or float16, not {}", name_of(x.dtype()));
  const int64_t groups = convolution.groups;
  element_count(weights.shape());  // which refuses sizes that are not constants
  if (groups < 1 || weights.shape()[0] % groups != 0 || weights.shape()[1] * groups != x.shape()[3]) {
    reject("weights of shape {} do not fit {} input channels in {} group(s)", to_string(weights.shape()), x.shape()[3],
           groups);
  }
  const Sizes shape = {x.shape()[0], output_size[0], output_size[1], weights.shape()[0]};
  if (shape.count() == 0 || x.size() == 0 || weights.size() == 0) {
    return filled(*x.graph, shape, literal(DType::F32, 0));
  }
  std::vector<Operand> operands = {operand_of(x, x.shape()), operand_of(weights, weights.shape())};
  return add(*x.graph, {convolution, DType::F32, shape, std::move(operands), accumulator(DType::F32)});
}

Value matmul(const Value& a, const Value& b) {
  require_same_dtype(a, b);
  const std::optional<Size> depth =
      a.rank() < 2 || b.rank() < 2 ? std::nullopt : demand_equal(*a.graph, a.shape().back(), b.shape()[b.rank() - 2]);
  if (!depth) reject("matrices of shapes {} and {} cannot be multiplied", to_string(a.shape()), to_string(b.shape()));
  const Sizes batch = broadcast_shape(*a.graph, a.shape().between(0, -2), b.shape().between(0, -2));
  const Size rows = a.shape()[a.rank() - 2];
  const Size columns = b.shape().back();
  const Sizes shape = batch.then({rows, columns});
  if (a.dtype() == DType::F32 && shape.count() * *depth != 0) {
    std::vector<Operand> operands = {operand_of(a, batch.then({rows, *depth})),
                                     operand_of(b, batch.then({*depth, columns}))};
    return add(*a.graph, {MatMul{}, DType::F32, shape, std::move(operands), accumulator(DType::F32)});
  }
  return reduce(*a.graph, Reduce::Kind::Sum, shape, {*depth}, a.dtype(), [&](const Indices& at, const Indices& inner) {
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

Value sort(const Value& x, int axis, const Size& count, bool descending) {
  if (count.bound() < 0 || !is_at_most(count, x.shape()[axis]))
    reject("axis {} of {} does not have {} elements", axis, to_string(x.shape()), count);
  const Value rows = swapped_with_last(x, axis);
  Sizes shape = rows.shape();
  shape.back() = count;
  const Value order =
      shape.count() == 0
          ? empty(*x.graph, DType::I64, shape)
          : add(*x.graph,
                {Sort{descending}, DType::I64, shape, {operand_of(rows, rows.shape())}, accumulator(DType::I64)});
  return swapped_with_last(order, axis);
}

Value scatter(const Value& start, const Value& updates, const ElementAt& offset, std::optional<Reduce::Kind> kind) {
  require_same_dtype(start, updates);
  if (start.size() == 0 || updates.size() == 0) return start;
  const Sizes& domain = updates.shape();
  std::vector<Operand> operands = {
      operand_of(start, start.shape()), {domain, offset(axes_of(domain))}, operand_of(updates, domain)};
  ensure(operands[1].value->dtype == DType::I64, "a scatter's offsets are int64");
  return add(*start.graph,
             {Scatter{kind}, start.dtype(), start.shape(), std::move(operands), accumulator(start.dtype())});
}

Value suppress(const Value& candidates, int64_t limit, const ElementAt& conflict) {
  ensure(candidates.rank() == 2 && candidates.dtype() == DType::Bool, "candidates are a matrix of bools");
  if (candidates.size() == 0) return candidates;
  const Sizes& shape = candidates.shape();
  const Sizes pairs = shape.then({shape.back()});
  std::vector<Operand> operands = {operand_of(candidates, shape), {pairs, conflict(axes_of(pairs))}};
  return add(*candidates.graph, {Suppress{limit}, DType::Bool, shape, std::move(operands), accumulator(DType::Bool)});
}

Value filter(Graph& graph, const Sizes& rows, const Size& length, int64_t capacity, const ElementAt& holds) {
  const Sizes domain = rows.then({length});
  if (domain.count() == 0 || capacity == 0) return empty(graph, DType::I64, rows.then({0}));
  const Value counts = reshape(count_where(graph, rows, length, holds), {rows.count()});
  const Size most = stored_size(cast(reduce(counts, Reduce::Kind::Max, {0}, false), DType::I64),
                                {0, std::min(capacity, length.bound())});
  return add(graph,
             {Filter{}, DType::I64, rows.then({most}), {{domain, holds(axes_of(domain))}}, accumulator(DType::I64)});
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
  const auto first_size = static_cast<int>(graph.sizes.size());
  const auto first_loop = static_cast<int>(graph.loops.size());
  const auto redirect = [&](const Expr& read) { return load(moved[read->source], read->dtype, read->index); };
  const auto renumber = [&](const Size& size) {
    return with_stored(
        size, [&](const Symbol& stored) { return Size::stored(first_size + stored.stored.front(), stored.range); });
  };
  for (NodeId id = 0; id < part.size(); ++id) {
    if (part[id].is<Input>()) continue;
    Node node = replace_sizes(replace_loads(part[id], redirect), renumber);
    std::visit(
        [&](auto& primitive) {
          if constexpr (requires { primitive.loop; }) primitive.loop += first_loop;
        },
        node.primitive);
    moved[id] = graph.add(std::move(node));
  }
  for (const auto& [node, offset] : part.sizes) graph.sizes.push_back({moved[node], offset});
  for (const auto& [parent, is_branch] : part.loops)
    graph.loops.push_back({parent == kNoLoop ? kNoLoop : first_loop + parent, is_branch});
  std::vector<Value> outputs;
  for (const Port& port : part.outputs) outputs.push_back({&graph, moved[port.node]});
  return outputs;
}

}  // namespace camber::ir
