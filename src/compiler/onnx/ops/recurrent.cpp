// Recurrent layers. One product takes all the steps' inputs, so each step multiplies only its state.
#include <algorithm>
#include <array>

#include "compiler/onnx/ops/quantisation.h"
#include "compiler/onnx/ops/repetition.h"

namespace camber::onnx {
namespace {

// Multiplies by the weights of `count` gates, from `first` on.
using Product = std::function<Value(const Value& x, int64_t first, int64_t count)>;

// What one direction of a layer computes a step from. Its states are the hidden one and, in an LSTM, the cell.
struct Cell {
  int64_t size = 0;
  Product recurrence;
  Value recurrence_bias;
  std::optional<Value> peepholes;
  std::vector<Activation> activations;
  bool variant = false;  // a GRU's linear_before_reset, or an LSTM's input_forget

  Value gate(const Value& all, int64_t first, int64_t count = 1) const {
    return slice(all, all.rank() - 1, first * size, count * size);
  }

  Value recur(const Value& hidden, int64_t first, int64_t count) const {
    return each(Op::Add, recurrence(hidden, first, count), gate(recurrence_bias, first, count));
  }
};

Values plain_step(const Cell& cell, const Value& input, const Values& states) {
  return {each(each(Op::Add, input, cell.recur(states[0], 0, 1)), cell.activations[0])};
}

// The gates are update, reset and candidate.
Values gru_step(const Cell& cell, const Value& input, const Values& states) {
  const Value& hidden = states[0];
  const Value recurred = cell.recur(hidden, 0, cell.variant ? 3 : 2);
  const auto gate = [&](int i) {
    return each(each(Op::Add, cell.gate(input, i), cell.gate(recurred, i)), cell.activations[0]);
  };
  const Value past =
      cell.variant ? each(Op::Mul, gate(1), cell.gate(recurred, 2)) : cell.recur(each(Op::Mul, gate(1), hidden), 2, 1);
  const Value candidate = each(each(Op::Add, cell.gate(input, 2), past), cell.activations[1]);
  return {ir::elementwise({gate(0), candidate, hidden},
                          [](const std::vector<Expr>& e) { return (1 - e[0]) * e[1] + e[0] * e[2]; })};
}

// The gates are input, output, forget and candidate; the peepholes follow the first three.
Values lstm_step(const Cell& cell, const Value& input, const Values& states) {
  const Value sums = each(Op::Add, input, cell.recur(states[0], 0, 4));
  const auto gate = [&](int i, const Expr& memory, const Indices& at) {
    const Index column = at[1] + i * cell.size;
    const Expr sum = sums.at({at[0], column});
    if (i == 3) return cell.activations[1](sum);
    return cell.activations[0](cell.peepholes ? sum + cell.peepholes->at({column}) * memory : sum);
  };
  const Value memory = ir::map(*input.graph, states[1].shape(), input.dtype(), [&](const Indices& at) {
    const Expr old = states[1].at(at);
    const Expr admitted = gate(0, old, at);
    return (cell.variant ? 1 - admitted : gate(2, old, at)) * old + admitted * gate(3, old, at);
  });
  const Value hidden = ir::map(*input.graph, memory.shape(), input.dtype(), [&](const Indices& at) {
    return gate(1, memory.at(at), at) * cell.activations[2](memory.at(at));
  });
  return {hidden, memory};
}

struct CellKind {
  int64_t gates;
  size_t states;
  std::vector<std::string_view> activations;
  std::string_view variant_attribute;
  Values (*step)(const Cell&, const Value& input, const Values& states);
  bool is_quantised = false;
};

// For all the directions. Those that have parameters take them from the two lists in turn.
std::vector<Activation> read_activations(Call& call, const CellKind& kind, int64_t directions) {
  std::vector<std::string_view> names;
  for (int64_t i = 0; i < directions; ++i) names.insert(names.end(), kind.activations.begin(), kind.activations.end());
  const size_t count = names.size();
  if (call.has("activations")) names = call.texts("activations");
  if (names.size() < count) reject("expected {} activations, not {}", count, names.size());

  std::array<std::vector<float>, 2> lists;
  std::array<size_t, 2> taken = {};
  if (call.has("activation_alpha")) lists[0] = call.reals("activation_alpha");
  if (call.has("activation_beta")) lists[1] = call.reals("activation_beta");
  const auto next = [&](size_t list) -> std::optional<double> {
    return taken[list] < lists[list].size() ? std::optional<double>(lists[list][taken[list]++]) : std::nullopt;
  };
  const double limit = call.real("clip", 0);
  std::vector<Activation> activations;
  for (size_t i = 0; i < count; ++i) {
    const Activation function = named_activation(names[i], next);
    const bool is_clipped = call.has("clip") && i % kind.activations.size() < 2;  // the cell's own is not
    activations.emplace_back([=](const Expr& x) { return function(is_clipped ? clipped(x, -limit, limit) : x); });
  }
  return activations;
}

class Layer {
 public:
  Layer(Call& call, CellKind kind)
      : call_(call),
        kind_(std::move(kind)),
        direction_(call.choice("direction", {"forward", "reverse", "bidirectional"})),
        directions_(direction_ == "bidirectional" ? 2 : 1),
        batch_first_(call.flag("layout")),
        x_(batch_second(require_float(call.input(0)))),
        steps_(x_.shape()[0]),
        activations_(read_activations(call, kind_, directions_)) {
    require_rank(call.input(1), 3);
    require_rank(call.input(2), 3);
    size_ = call.input(2).shape()[kind_.is_quantised ? 1 : 2];
    if (call.integer("hidden_size", size_) != size_) reject("hidden_size does not match the weights' {}", size_);
    if (call.has_input(4)) require_shape(call.checked(call.input(4), {0, steps_}, "a length"), {x_.shape()[1]});
  }

  Values results() {
    std::vector<Values> all(1 + kind_.states);
    for (int64_t direction = 0; direction < directions_; ++direction) {
      const Values results = run(direction);
      for (size_t i = 0; i < all.size(); ++i) all[i].push_back(results[i]);
    }
    const Value sequence = stack(all[0], 1);
    Values results = {batch_first_ ? transpose(sequence, {2, 0, 1, 3}) : sequence};
    for (size_t i = 1; i < all.size(); ++i) results.push_back(stack(all[i], batch_first_ ? 1 : 0));
    return results;
  }

 private:
  Value batch_second(const Value& x) const {
    return transpose(x, batch_first_ ? std::vector{1, 0, 2} : std::vector{0, 1, 2});
  }

  // One direction's part of input `i`, or zeros.
  Value part(size_t i, int64_t direction, Sizes shape, bool is_state = false) {
    if (!call_.has_input(i)) return filled(call_.graph(), shape, ir::literal(x_.dtype(), 0));
    const Value all = is_state ? batch_second(call_.input(i)) : call_.input(i);
    shape.insert(shape.begin(), directions_);
    require_shape(all, shape);
    return item(all, 0, direction);
  }

  // With input `i`, which is 1 or 2. Quantised weights lie transposed, and always serve all the gates at once.
  Product product_with(size_t i, int64_t direction, int64_t depth) {
    const int64_t width = kind_.gates * size_;
    if (!kind_.is_quantised) {
      return [weights = transpose(part(i, direction, {width, depth}), {1, 0}), size = size_](
                 const Value& x, int64_t first, int64_t count) {
        return matmul(x, slice(weights, 1, first * size, count * size));
      };
    }
    const auto parameter = [&](size_t input) {
      return cast(part(input, direction, call_.input(input).rank() == 2 ? Sizes{width} : Sizes()), DType::F32);
    };
    const Quantisation quantisation = {parameter(6 + 2 * i), parameter(7 + 2 * i)};
    return [product = dynamic_product(call_, part(i, direction, {depth, width}), quantisation)](
               const Value& x, int64_t, int64_t) { return product(x); };
  }

  Cell cell_for(int64_t direction, const Value& biases) {
    const int64_t width = kind_.gates * size_;
    const auto first = activations_.begin() + direction * std::ssize(kind_.activations);
    Cell cell = {size_, product_with(2, direction, size_), slice(biases, 0, width, width)};
    if (kind_.states == 2 && call_.has_input(7)) cell.peepholes = part(7, direction, {3 * size_});
    cell.activations.assign(first, first + std::ssize(kind_.activations));
    cell.variant = !kind_.variant_attribute.empty() && call_.integer(kind_.variant_attribute, 0) != 0;
    return cell;
  }

  // `active` for the sequences that reach `step`, and `ended` for the others.
  Value within_length(const Expr& step, const Value& active, const Value& ended) {
    if (!call_.has_input(4)) return active;
    const Value lengths = call_.input(4);
    return ir::map(call_.graph(), active.shape(), active.dtype(), [&](const Indices& at) {
      return select(step < cast(lengths.at({at[0]}), DType::I64), active.at(at), ended.broadcast_at(at));
    });
  }

  // The hidden state of every step, and then the last states.
  Values run(int64_t direction) {
    const int64_t width = kind_.gates * size_;
    const Value biases = part(3, direction, {2 * width});
    const Cell cell = cell_for(direction, biases);
    const Product product = product_with(1, direction, x_.shape()[2]);
    const Value inputs = each(Op::Add, product(x_, 0, kind_.gates), slice(biases, 0, 0, width));
    const Value zero = filled(call_.graph(), {}, ir::literal(x_.dtype(), 0));

    Values states;
    for (size_t i = 0; i < kind_.states; ++i) states.push_back(part(5 + i, direction, {x_.shape()[1], size_}, true));
    const bool backwards = direction == 1 || direction_ == "reverse";
    const auto take_trip = [&](const Value& number, Values carried) {
      const Expr step = backwards ? ir::position(steps_ - 1) - only_element(number) : only_element(number);
      const Values next = kind_.step(cell, item_for(call_, number, inputs, 0, backwards), carried);
      for (size_t i = 0; i < carried.size(); ++i) carried[i] = within_length(step, next[i], carried[i]);
      return Trip{carried, {within_length(step, next[0], zero)}};
    };
    states = repeat(call_, {filled(call_.graph(), {}, ir::position(steps_)), {}, states, kind_.gates * 2, take_trip});
    std::rotate(states.begin(), states.end() - 1, states.end());
    if (backwards) states.front() = reversed(states.front(), 0);
    return states;
  }

  Call& call_;
  CellKind kind_;
  std::string_view direction_;
  int64_t directions_;
  bool batch_first_;
  Value x_;  // [steps, batch, features]
  Size steps_;
  std::vector<Activation> activations_;
  int64_t size_ = 0;
};

Results rnn(Call& call) { return Layer(call, {1, 1, {"Tanh"}, "", plain_step}).results(); }
Results gru(Call& call) { return Layer(call, {3, 1, {"Sigmoid", "Tanh"}, "linear_before_reset", gru_step}).results(); }

template <bool is_quantised>
Results lstm(Call& call) {
  return Layer(call, {4, 2, {"Sigmoid", "Tanh", "Tanh"}, "input_forget", lstm_step, is_quantised}).results();
}

Results reverse_sequence(Call& call) {
  const Value x = call.input(0);
  const int batch = resolve_axis(call.integer("batch_axis", 1), x.rank());
  const int time = resolve_axis(call.integer("time_axis", 0), x.rank());
  const Value lengths = call.checked(call.input(1), {0, x.shape()[time]}, "a length");
  require_shape(lengths, {x.shape()[batch]});
  return ir::map(call.graph(), x.shape(), x.dtype(), [&](Indices at) {
    const Expr length = lengths.at({at[batch]});
    const Expr step = position(at[time]);
    at[time] = lookup(select(step < length, length - 1 - step, step), x.shape()[time]);
    return x.at(at);
  });
}

}  // namespace

Operators recurrent_operators() {
  return {{"GRU", gru},
          {"LSTM", lstm<false>},
          {"RNN", rnn},
          {"ReverseSequence", reverse_sequence},
          {"DynamicQuantizeLSTM", lstm<true>, kMicrosoft}};
}

}  // namespace camber::onnx
